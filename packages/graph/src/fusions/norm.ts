import { isFloat } from '@tensel/ops/internal';
import type { GraphNode, Ref } from '../graph.ts';
import type { Fusion, Site } from './fusion.ts';
import { anyOf, anyScalar, type Captures, capture, exactly, made, type Pattern, scalarOf } from './match.ts';

const [x, centred] = [capture('x'), capture('centred')];

const squareOf = (value: Pattern): Pattern =>
  anyOf(made('pow', value, exactly(2)), made('mul', value, value), made('square', value));

/** `value / sqrt(mean(value²) + epsilon)`, where `first` is the value with whatever else it has to be. */
function normalized(first: Pattern, value: Pattern): Pattern {
  const spread = made('add', capture('meanSquare', made('reduce', squareOf(value))), capture('epsilon', anyScalar));
  const root = made('sqrt', spread);
  const inverse = anyOf(
    made('div', exactly(1), root),
    made('reciprocal', root),
    made('rsqrt', spread),
    made('pow', spread, exactly(-0.5)),
  );
  return anyOf(made('div', first, root), made('mul', first, inverse));
}

function isRowMean(ref: Ref, site: Site): boolean {
  const { attributes, inputs } = site.makerOf(ref) as GraphNode;
  const axis = scalarOf(inputs[1]);
  const last = (site.analysis.shapeOf(inputs[0])?.length ?? 0) - 1;
  return attributes.operation === 'mean' && Boolean(attributes.keepAxes) && (axis === -1 || axis === last);
}

function rewrite({ x, mean, meanSquare, epsilon }: Captures, site: Site): Ref | string {
  if (!isFloat(x.dtype)) return `it works on ${x.dtype}`;
  if (!isRowMean(meanSquare, site) || (mean && !isRowMean(mean, site)))
    return 'it takes no mean along the last axis alone';
  return site.emit('layerNorm', [x], { axis: -1, epsilon: scalarOf(epsilon), centred: mean !== undefined });
}

export const layerNormFusion: Fusion = {
  name: 'layer norm',
  roots: ['div', 'mul'],
  pattern: normalized(capture('centred', made('sub', x, capture('mean', made('reduce', x)))), centred),
  rewrite,
};

export const rmsNormFusion: Fusion = { name: 'RMS norm', roots: ['div', 'mul'], pattern: normalized(x, x), rewrite };
