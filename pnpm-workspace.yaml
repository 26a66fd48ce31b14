packages:
  - packages/*
  - apps/*
# Every native dependency loads without its build script, and onnxruntime-node's would download CUDA.
ignoredBuiltDependencies:
  - esbuild
  - onnxruntime-node
  - protobufjs
  - sharp
  - webgpu
