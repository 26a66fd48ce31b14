import { isFloat } from '@tensel/ops/internal';
import type { Ref } from '../graph.ts';
import type { Fusion, Site } from './fusion.ts';
import { anyOf, anyScalar, capture, exactly, isNear, made, type Pattern, productOf } from './match.ts';

const x = capture('x');
const scalar = (name: string): Pattern => capture(name, anyScalar);

/** `0.5 * x * (1 + curve)` */
const gated = (curve: Pattern): Pattern => productOf(x, made('add', curve, exactly(1)), exactly(0.5));

/** A constant with an axis would give a scalar input one. */
function rewriteAs(operator: 'gelu' | 'geluTanh', holds: boolean, x: Ref, site: Site): Ref | string {
  if (!holds || !isFloat(x.dtype)) return "its constants are not GELU's";
  return site.analysis.shapeOf(x)?.length === 0 ? 'its input is a scalar' : site.emit(operator, [x]);
}

export const geluFusion: Fusion = {
  name: 'GELU',
  roots: ['mul'],
  pattern: gated(made('erf', anyOf(made('div', x, scalar('divisor')), made('mul', x, scalar('factor'))))),
  rewrite: ({ x, divisor, factor }, site) =>
    rewriteAs('gelu', isNear(divisor, Math.SQRT2) || isNear(factor, Math.SQRT1_2), x, site),
};

const cube = anyOf(made('pow', x, exactly(3)), productOf(x, x, x));

export const tanhGeluFusion: Fusion = {
  name: 'GELU',
  roots: ['mul'],
  pattern: gated(made('tanh', made('mul', made('add', x, made('mul', cube, scalar('cubic'))), scalar('factor')))),
  rewrite: ({ x, cubic, factor }, site) =>
    rewriteAs('geluTanh', isNear(cubic, 0.044715) && isNear(factor, Math.sqrt(2 / Math.PI)), x, site),
};
