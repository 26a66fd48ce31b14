// biome-ignore-all format: a table to a line
// The slots of the fields that the reader uses. A union takes two: its tag, and then its table.

export enum Model { version, operatorCodes, subgraphs, description, buffers, metadata = 6, signatures }
export enum OperatorCode { shortCode, customName, code = 3 }
export enum Subgraph { tensors, inputs, outputs, operators, name }
export enum Operator { codeIndex, inputs, outputs, options = 4, customOptions, customOffset = 9, customSize, moreOptions = 12 }
export enum Buffer { data, offset, size }
export enum Metadata { name, buffer }
export enum Signature { inputs, outputs, key, subgraph = 4 }
export enum SignatureEntry { name, tensor }
export enum Tensor { shape, type, buffer, name, quantization, isVariable, sparsity, shapeSignature, hasRank, externalBuffer = 10 }
export enum Quantization { scales = 2, zeroPoints, detailsTag, details, axis }
export enum Blockwise { scales, zeroPoints, blockSize }
export enum Sparsity { order, blockAxes, levels }
export enum SparseLevel { isCompressed, size, segments = 3, indices = 5 }

// The description that the metadata tools nest in a model, as a FlatBuffer of its own.

export enum ModelInfo { name, description, version, subgraphs, author, license }
export enum SubgraphInfo { outputs = 3 }
export enum TensorInfo { files = 6 }
export enum AssociatedFile { name, kind = 2 }

// The options of operators.

export enum Arithmetic { activation }
export enum BatchMatMul { transposeA, transposeB }
export enum BidirectionalLstm { activation, cellClip, projectionClip, mergesOutputs, isTimeMajor }
export enum Block { size }
export enum Bucketize { boundaries }
export enum CallOnce { subgraph }
export enum Composite { name, subgraph }
export enum Concatenation { axis, activation }
export enum Conv2d { padding, strideX, strideY, activation, dilationX, dilationY }
export enum Conv3d { padding, strideZ, strideX, strideY, activation, dilationZ, dilationX, dilationY }
export enum Cumsum { exclusive, reverse }
export enum Depthwise { padding, strideX, strideY, multiplier, activation, dilationX, dilationY }
export enum FakeQuant { min, max, bits }
export enum FullyConnected { activation, weightsFormat, keepsRank }
export enum Gather { axis, batchAxes }
export enum Gelu { isApproximate }
export enum If { whenTrue, whenFalse }
export enum LeakyRelu { alpha }
export enum Lrn { radius, bias, alpha, beta }
export enum Lstm { activation, cellClip, projectionClip, isBasic }
export enum MirrorPad { mode }
export enum OneHot { axis }
export enum Pack { count, axis }
export enum Pool { padding, strideX, strideY, width, height, activation }
export enum Reducer { keepsAxes }
export enum Reshape { shape }
export enum ResizeBilinear { alignsCorners = 2, isHalfPixel }
export enum ResizeNearest { alignsCorners, isHalfPixel }
export enum ReverseSequence { timeAxis, batchAxis }
export enum Rnn { activation }
export enum SequenceLstm { activation, cellClip, projectionClip, isTimeMajor, isDiagonal = 5 }
export enum SequenceRnn { isTimeMajor, activation, mergesOutputs }
export enum Softmax { beta }
export enum Squeeze { axes }
export enum StridedSlice { beginMask, endMask, ellipsisMask, newAxisMask, shrinkMask, isEndRelative }
export enum Svdf { rank, activation }
export enum TransposeConv { padding, strideX, strideY, activation }
export enum VarHandle { container, name }
export enum While { condition, body }
