// Operators that sample pictures.
import type { Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';

const filterOf = (node: OnnxNode): 'nearest' | 'linear' | 'cubic' =>
  node.choice('mode', { nearest: 'nearest', linear: 'linear', bilinear: 'linear', cubic: 'cubic' });

function upsample(node: OnnxNode, [x, given]: Ref[]): Ref {
  const listed =
    node.opset < 7 ? [1, 1, node.number('height_scale'), node.number('width_scale')] : node.numbers('scales');
  const scales = listed ? node.floats(listed) : given;
  return node.apply('resize', [x, scales], { filter: filterOf(node), coordinates: 'asymmetric', rounding: 'floor' });
}

function resize(node: OnnxNode, inputs: Ref[]): Ref {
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
    filter: filterOf(node),
    coordinates,
    rounding: node.word('nearest_mode', 'round-prefer-floor', 'round-prefer-ceil', 'floor', 'ceil'),
    cubicCoefficient: node.number('cubic_coeff_a', -0.75),
    excludeOutside: node.flag('exclude_outside'),
    antialias: node.flag('antialias'),
    axes: node.numbers('axes'),
    fit: node.word('keep_aspect_ratio_policy', 'stretch', 'not-larger', 'not-smaller'),
    extrapolation: node.number('extrapolation_value', 0),
  });
}

export const imageConversions: Conversions = {
  Resize: resize,
  Upsample: upsample,
};
