import type { AttributesOf, Ref } from '@tensel/graph';
import { choose, type Table } from '@tensel/graph/internal/flatbuffers';
import { formatShape, invalidModel, isFloat, unsupported } from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { withRank } from '../ranks.ts';
import { CropAndResize, GridSample, Interp, Resize, Roi, Tag } from '../slots.ts';
import { poolingIn } from './pooling.ts';
import { pairIn } from './window.ts';

type Interpolating = AttributesOf<'interpolate'>;

/** By `resizeType`, from 1 on. The first rounds down. */
const FILTERS = ['nearest', 'linear', 'cubic', 'nearest'] as const;
/** By `ctm`, from 1 on. */
const COORDINATES = [
  'align-corners',
  'half-pixel',
  'pytorch-half-pixel',
  'asymmetric',
  'tf-half-pixel-for-nn',
] as const;

function coordinatesOf(node: Node, fields: Table, hasScales: boolean): Interpolating['coordinates'] {
  const mode = fields.byte(Interp.ctm);
  if (COORDINATES[mode - 1]) return COORDINATES[mode - 1];
  if (node.translation.isStatic) {
    return fields.float(Interp.heightOffset) || fields.float(Interp.widthOffset) ? 'half-pixel' : 'asymmetric';
  }
  if (mode !== 0) unsupported(`Interp with coordinate mode ${mode}`);
  // Files from before `ctm` have two flags, and MNN heeds neither in every case.
  if (fields.flag(Interp.halfPixelCenters) && fields.int(Interp.resizeType) !== 1) return 'half-pixel';
  return fields.flag(Interp.alignCorners) && !hasScales ? 'align-corners' : 'asymmetric';
}

function interp(node: Node, x: Ref, given?: Ref): Ref {
  const fields = node.parameters(Tag.Interp);
  const type = fields.int(Interp.resizeType);
  const stored = [fields.float(Interp.depthScale), fields.float(Interp.heightScale), fields.float(Interp.widthScale)];
  const described = node.describedSizes();
  return node.apply('interpolate', [x, described ?? given], {
    filter: FILTERS[type - 1] ?? unsupported(`Interp of type ${type}`),
    rounding: type === 1 ? 'floor' : undefined,
    coordinates: coordinatesOf(node, fields, given !== undefined && isFloat(given.dtype)),
    sizes: [fields.int(Interp.outputDepth), ...pairIn(fields, Interp.outputWidth)],
    // In a static model, the fields of the scales hold the steps between samples.
    [described ? 'steps' : 'scales']: stored,
    channelsLast: node.layout === 'NHWC',
  });
}

function filterIn(fields: Table, slot: number): 'linear' | 'nearest' {
  return choose('filter', fields.byte(slot), ['linear', 'nearest']);
}

export const samplingTranslators: Translators = {
  Interp: interp,
  Interp3D: interp,

  CropAndResize(node, ...inputs) {
    const fields = node.parameters(Tag.CropAndResize);
    return node.apply('cropAndResize', inputs, {
      filter: filterIn(fields, CropAndResize.method),
      extrapolation: fields.float(CropAndResize.extrapolation),
    });
  },

  GridSample(node, ...inputs) {
    const fields = node.parameters(Tag.GridSample);
    if (fields.flag(GridSample.backward)) unsupported('the gradient of GridSample');
    return node.apply('gridSample', inputs, {
      filter: filterIn(fields, GridSample.mode),
      // MNN's CPU backend clamps where it is told to reflect.
      padding: choose('padding mode', fields.byte(GridSample.paddingMode), ['zeros', 'border', 'border']),
      alignCorners: fields.flag(GridSample.alignCorners),
      halvesUp: true,
    });
  },

  Resize(node, x) {
    const fields = node.parameters(Tag.Resize);
    const scales = [1, fields.float(Resize.yScale), fields.float(Resize.xScale)];
    return node.channelsFirst(x, (planes) =>
      node.apply('interpolate', [planes], { filter: 'linear', coordinates: 'asymmetric', scales }),
    );
  },

  ROIAlign(node, x, regions, images) {
    const fields = node.parameters(Tag.Roi);
    if (fields.flag(Roi.outputGrad)) unsupported('the gradient of ROIAlign');
    if (poolingIn(fields, Roi.poolType, 1) === 'max') unsupported('ROIAlign with max pooling');
    // Without a tensor of their own, the images' numbers open the rows.
    const rows = node.apply('flatten', [regions], { axis: 1 });
    const operands = images ? [rows, images] : [node.slice(rows, [1], [5], [1]), node.slice(rows, [0], [1], [1])];
    return node.apply('roiAlign', [x, ...operands], {
      sizes: [fields.int(Roi.pooledHeight), fields.int(Roi.pooledWidth)],
      scale: fields.float(Roi.spatialScale),
      samplingRatio: Math.max(0, fields.int(Roi.samplingRatio)),
      halfPixel: fields.flag(Roi.aligned),
    });
  },

  ROIPooling(node, x, regions, gradient) {
    const fields = node.parameters(Tag.Roi);
    if (gradient || fields.flag(Roi.outputGrad)) unsupported('the gradient of ROIPooling');
    const sizes = pairIn(fields, Roi.pooledWidth);
    if (sizes.some((size) => size < 1)) invalidModel(`a region cannot have ${formatShape(sizes)} bins`);
    const attributes = { sizes, scale: fields.float(Roi.spatialScale) };
    return node.channelsFirst(x, (planes) => withRank(node.applyUnlisted('roiPool', [planes, regions], attributes), 4));
  },
};
