import type { AttributesOf, Ref } from '@tensel/graph';
import { isFloat, unsupported } from '@tensel/ops/internal';
import type { Node, Translator } from '../node.ts';

type Interpolating = AttributesOf<'interpolate'>;

const FILTERS: Record<number, Interpolating> = {
  1: { filter: 'nearest', rounding: 'floor' },
  2: { filter: 'linear' },
  3: { filter: 'cubic' },
  4: { filter: 'nearest' },
};

/** By `ctm`, from 1 on. */
const COORDINATES = [
  'align-corners',
  'half-pixel',
  'pytorch-half-pixel',
  'asymmetric',
  'tf-half-pixel-for-nn',
] as const;

function coordinatesOf(node: Node, hasScales: boolean): Interpolating['coordinates'] {
  const { ctm, halfPixelCenters, alignCorners, resizeType, heightOffset, widthOffset } = node.parameters('Interp');
  if (COORDINATES[ctm - 1]) return COORDINATES[ctm - 1];
  if (node.translation.isStatic) return heightOffset || widthOffset ? 'half-pixel' : 'asymmetric';
  if (ctm !== 0) unsupported(`Interp with coordinate mode ${ctm}`);
  // Files from before `ctm` have two flags, and MNN heeds neither in every case.
  if (halfPixelCenters && resizeType !== 1) return 'half-pixel';
  return alignCorners && !hasScales ? 'align-corners' : 'asymmetric';
}

function interp(node: Node, x: Ref, given?: Ref): Ref {
  const { resizeType, ...sizing } = node.parameters('Interp');
  const stored = [sizing.depthScale, sizing.heightScale, sizing.widthScale];
  // In a static model, the fields of the scales hold the steps between samples.
  const described = node.translation.isStatic ? node.description?.blob?.dims?.slice(2) : undefined;
  return node.apply('interpolate', [x, described ?? given], {
    ...(FILTERS[resizeType] ?? unsupported(`Interp of type ${resizeType}`)),
    coordinates: coordinatesOf(node, given !== undefined && isFloat(given.dtype)),
    sizes: [sizing.outputDepth, sizing.outputHeight, sizing.outputWidth],
    [described ? 'steps' : 'scales']: stored,
    channelsLast: node.layout === 'NHWC',
  });
}

function resize(node: Node, x: Ref): Ref {
  const { yScale, xScale } = node.parameters('Resize');
  const attributes: Interpolating = { filter: 'linear', coordinates: 'asymmetric', scales: [1, yScale, xScale] };
  return node.channelsFirst(x, (planes) => node.apply('interpolate', [planes], attributes));
}

function gridSample(node: Node, x: Ref, grid: Ref): Ref {
  const { mode: filter, paddingMode, alignCorners, backward } = node.parameters('GridSample');
  if (backward) unsupported('the gradient of GridSample');
  // MNN's CPU backend clamps where it is told to reflect.
  const padding = paddingMode === 'zeros' ? 'zeros' : 'border';
  return node.apply('gridSample', [x, grid], { filter, padding, alignCorners, halvesUp: true });
}

function roiAlign(node: Node, x: Ref, regions: Ref, images?: Ref): Ref {
  const { pooledHeight, pooledWidth, spatialScale, samplingRatio, aligned, ...rest } = node.parameters('RoiParameters');
  if (rest.outputGrad) unsupported('the gradient of ROIAlign');
  if (rest.poolType === 'max') unsupported('ROIAlign with max pooling');
  // Without a tensor of their own, the images' numbers open the rows.
  const rows = node.apply('flatten', [regions], { axis: 1 });
  const corners = images ? rows : node.apply('slice', [rows, [1], [5], [1]]);
  return node.apply('roiAlign', [x, corners, images ?? node.apply('slice', [rows, [0], [1], [1]])], {
    sizes: [pooledHeight, pooledWidth],
    scale: spatialScale,
    samplingRatio: Math.max(0, samplingRatio),
    halfPixel: aligned,
  });
}

function cropAndResize(node: Node, ...inputs: Ref[]): Ref {
  const { method, extrapolationValue } = node.parameters('CropAndResize');
  return node.apply('cropAndResize', inputs, { filter: method, extrapolation: extrapolationValue });
}

export const samplingTranslators = {
  CropAndResize: cropAndResize,
  GridSample: gridSample,
  Interp: interp,
  Interp3D: interp,
  Resize: resize,
  ROIAlign: roiAlign,
} satisfies Record<string, Translator>;
