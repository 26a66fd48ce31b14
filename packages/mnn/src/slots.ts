// biome-ignore-all format: a table to a line or two
// The slots of the fields that MNN's CPU backend reads.

export enum Net { bizCode, descriptions, extraInfo, ops, outputNames, source = 6, tensorNames, usage = 9, subgraphs }
export enum ExtraInfo { buffer }
export enum Subgraph { name, inputs, outputs, tensorNames, ops, descriptions }
/** `tag` tells which table `parameters` is. */
export enum Operator { inputs, tag, parameters, name, outputs, type, defaultLayout, externalPath }
export enum Description { blob, index, regions = 3, grid }
export enum Blob { dims, layout, dataType, uint8s, int8s, int32s, int64s, float32s, external = 9 }
export enum Grid { scale, zero, min, max, type }
export enum Region { source, target, size, origin }
export enum View { offset, strides }

/** The tags of the tables of parameters, whose slots follow. */
export enum Tag {
  ArgMax = 2, Axis = 4, BatchNorm, Binary, Blob, Cast, Convolution, Crop, CropAndResize, Dequantize, DetectionOutput,
  Eltwise, ExpandDims, Flatten = 17, InnerProduct = 20, Input, Interp, Lrn, Lstm, MatMul, Normalize = 27, Pack, Permute,
  Pool = 31, Prelu, PriorBox, Reduction = 50, Relu, Relu6, Reshape = 55, Resize, Roi, Scale, Selu, Slice = 61,
  SpaceBatch = 63, Squeeze, StridedSlice, Convert, TopK = 68, Unary = 70, Moments, Gru, BatchMatMul, Int8, DepthSpace,
  EltwiseInt8, ReverseSequence, Extra, Pool3D, Convolution3D, Elu, PostProcess, OneHot, Pad, While, If, Random,
  LayerNorm, TensorArray, GridSample = 91, Loop, CumSum = 94, GroupNorm, FmhaV2, Fmhca, Attention, Stft, Shape = 101,
  Rope,
}

export enum ArgMax { outMaxVal, topK, axis, softmaxThreshold }
export enum Attention { hasCache, sharedLayer, sharedLayerIndex = 3, isOutputPacked = 5, scale }
export enum Axis { axis }
export enum BatchMatMul { transposeA, transposeB }
export enum BatchNorm { channels, slope, mean, variance, bias, epsilon = 7 }
export enum Binary { opType, activationType = 2 }
export enum Cast { to = 1 }
export enum Convert { dest = 1 }
export enum Crop { axis, offset }
export enum CropAndResize { extrapolation, method }
export enum CumSum { exclusive, reverse }
export enum DepthSpace { blockSize, mode }
export enum Dequantize { grid, mode, source }
export enum DetectionOutput { classCount, nmsThreshold, keepTopK = 3, confidenceThreshold, objectnessScore = 9 }
export enum Eltwise { type, coefficients }
export enum EltwiseInt8 { first = 1, second, output }
export enum Elu { alpha }
export enum ExpandDims { axis = 2 }
export enum Flatten { axis, endAxis }
export enum Fmha { heads }
export enum GridSample { mode, paddingMode, alignCorners, backward }
export enum GroupNorm { epsilon = 1, gamma, beta, group, hasSwish, external }
export enum Gru { numUnits, isBidirectional, linearBeforeReset, keepAllOutputs }
export enum InnerProduct { outputCount, weight = 3, bias }
export enum Input { dims, dataType, layout }
export enum Interp {
  widthScale, heightScale, outputWidth, outputHeight, resizeType, alignCorners, halfPixelCenters, widthOffset,
  heightOffset, ctm = 10, depthScale, outputDepth,
}
export enum LayerNorm { axis, epsilon, gamma, beta, group, external, useRmsNorm }
export enum LiteGrid { zeroPoint, scale }
export enum Lrn { regionType, localSize, alpha, beta, bias }
export enum Lstm { outputCount, weightI = 3, weightH, bias }
export enum MatMul { transposeA = 1, transposeB }
export enum Moments { axes, keepDims }
export enum Normalize { acrossSpatial, eps = 2, scale }
export enum OneHot { axis = 1 }
export enum Pack { axis = 1 }
export enum Pad { mode }
export enum Permute { dims }
export enum Pool {
  padX, padY, isGlobal, kernelX, kernelY, strideX, strideY, type, padMode, ceilModel = 10, pads, countType,
}
export enum Pool3D { strides, kernels, pads, type, padMode, isGlobal }
export enum PostProcess {
  maxDetections, maxClassesPerDetection, scoreThreshold = 3, iouThreshold, numClasses, useRegularNms, scales,
}
export enum Prelu { slopeCount, slope }
export enum PriorBox {
  minSizes, maxSizes, aspectRatios, variances, flip, clip, imageWidth, imageHeight, stepWidth, stepHeight, offset,
}
export enum Random { seed, seed2, type, low, high }
export enum Reduction { operation, axes, keepDims = 3 }
export enum Relu { slope }
export enum Relu6 { minValue, maxValue }
export enum Reshape { dims, layout }
export enum Resize { xScale, yScale }
export enum ReverseSequence { batchDim, seqDim }
export enum Roi { pooledWidth, pooledHeight, spatialScale, samplingRatio, aligned, poolType, outputGrad }
export enum Rope { rotatedSize, heads, keyHeads, headSize, queryNorm, keyNorm }
export enum Scale { scale = 1, bias, external }
export enum Selu { scale, alpha }
export enum Shape { hasStart, start, hasEnd, end }
export enum Slice { axis, points, source }
export enum SpaceBatch { blockShape, padding }
export enum Squeeze { axes }
export enum Stft { isOneSided = 2 }
export enum StridedSlice { beginMask = 2, endMask, ellipsisMask, newAxisMask, shrinkMask, fromType }
export enum TensorArray { dataType = 3, axis, keepDims, newAxis }
export enum TopK { largest = 2 }
export enum Unary { opType, tableInt8 = 2 }

export enum Convolution { window, weight, bias, encoding, int8, external = 6 }
export enum Window {
  padX, padY, kernelX, kernelY, strideX, strideY, dilateX, dilateY, padMode, group, outputCount, inputCount, relu,
  relu6, pads, outPads, hasOutputShape,
}
export enum Encoding {
  buffer, alpha, type, quantScale = 4, scaleIn, scaleOut, aMax, aMin, readType, hasScaleInt, shapeInt32, weightSize,
  index, alphaHalves, hasHalfAlpha,
}
export enum Int8 {
  weight, bias, scale, tensorScale, zeroPoint = 6, outputZeroPoint, clampMin, clampMax, outputDataType = 11, floatZeros,
}
export enum Convolution3D { window, weight, bias }
export enum Window3D { dilates, strides, kernels, pads, padMode, outputCount = 6, relu, relu6, group }

export enum Extra { type, attributes = 3 }
export enum Attribute { string, int, key = 3, list = 7 }
export enum List { ints = 1 }

export enum If { whenTrue, whenFalse, inputs, outputs }
export enum While { condition, body, inputs, outputs, updates }
export enum Aliases { names }
export enum Loop { outputs = 1, inputs, descriptions, parallel, iterations, commands, initCommands }
export enum Command { op, steps, size, indexes, views, fuse, iterIndexes }
