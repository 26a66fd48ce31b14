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
# The benchmark gives transformers.js its runtime, so the versions that it pins would be downloaded for nothing.
overrides:
  "@huggingface/transformers>onnxruntime-node": ^1.23.0
  "@huggingface/transformers>onnxruntime-web": ^1.23.0
