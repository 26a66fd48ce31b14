// Operators that sample pictures.
import type { Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

const FILTERS = { nearest: 'nearest', linear: 'linear', bilinear: 'linear', cubic: 'cubic', bicubic: 'cubic' } as const;

function upsample(node: OnnxNode, [x, given]: Ref[]): Ref {
  const listed =
    node.opset < 7 ? [1, 1, node.number('height_scale'), node.number('width_scale')] : node.numbers('scales');
  const scales = listed ? node.floats(listed) : given;
  return node.apply('resize', [x, scales], {
    filter: node.choice('mode', FILTERS),
    coordinates: 'asymmetric',
    rounding: 'floor',
    shrinkRounding: 'ceil',
  });
}

/** ONNX Runtime's quantiser leaves a linear resize on bytes, and its kernels truncate where ONNX's text would round. */
function truncatingOnBytes(convert: (node: OnnxNode, inputs: Ref[]) => Ref): Conversion {
  return (node, [x, ...rest]) => {
    const truncates = x.dtype.endsWith('int8') && node.choice('mode', FILTERS) === 'linear' && !node.flag('antialias');
    if (!truncates) return convert(node, [x, ...rest]);
    // Weights that add up to a little less than 1 must not lower a flat region.
    return node.cast(node.mul(convert(node, [node.cast(x, 'float32'), ...rest]), 1 + 2 ** -20), x.dtype);
  };
}

export const imageConversions: Conversions = {
  AffineGrid: (node, inputs) => node.apply('affineGrid', inputs, { alignCorners: node.flag('align_corners') }),
  GridSample: (node, inputs) =>
    node.apply('gridSample', inputs, {
      filter: node.string('mode') ? node.choice('mode', FILTERS) : 'linear',
      padding: node.word('padding_mode', 'zeros', 'border', 'reflection'),
      alignCorners: node.flag('align_corners'),
    }),
  NonMaxSuppression: (node, inputs) =>
    node.apply('nonMaxSuppression', inputs, { centred: node.flag('center_point_box') }),
  Resize: truncatingOnBytes((node, inputs) => {
    if (node.opset < 11) return upsample(node, inputs);
    const [x, roi, scales, sizes] = inputs;
    const coordinates = node.word(
      'coordinate_transformation_mode',
      'half-pixel',
      'half-pixel-symmetric',
      'pytorch-half-pixel',
      'tf-half-pixel-for-nn',
      'align-corners',
      'asymmetric',
      'tf-crop-and-resize',
    );
    return node.apply('resize', [x, scales, sizes, coordinates === 'tf-crop-and-resize' ? roi : undefined], {
      filter: node.choice('mode', FILTERS),
      coordinates,
      rounding: node.word('nearest_mode', 'round-prefer-floor', 'round-prefer-ceil', 'floor', 'ceil'),
      cubicCoefficient: node.number('cubic_coeff_a', -0.75),
      excludeOutside: node.flag('exclude_outside'),
      antialias: node.flag('antialias'),
      axes: node.numbers('axes'),
      fit: node.word('keep_aspect_ratio_policy', 'stretch', 'not-larger', 'not-smaller'),
      extrapolation: node.number('extrapolation_value', 0),
    });
  }),
  RoiAlign: (node, inputs) =>
    node.apply('roiAlign', inputs, {
      sizes: [node.number('output_height', 1), node.number('output_width', 1)],
      operation: node.choice('mode', { avg: 'mean', max: 'max' }),
      samplingRatio: Math.max(0, node.number('sampling_ratio', 0)),
      scale: node.number('spatial_scale', 1),
      halfPixel:
        node.opset >= 16 &&
        node.choice('coordinate_transformation_mode', { half_pixel: true, output_half_pixel: false }),
    }),
  Upsample: upsample,
};
