packages:
  - packages/*
  - apps/*
# Every native dependency loads without its build script, and onnxruntime-node's would download CUDA.
ignoredBuiltDependencies:
  - esbuild
  - koffi
  - onnxruntime-node
  - protobufjs
  - sharp
  - webgpu
# Every package's tests import this. The root cannot list it: npm reads that list to install from git, and knows no `workspace:`.
publicHoistPattern:
  - "@tensel/testing"
