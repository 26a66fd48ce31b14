// The arithmetic of a thread's tile of rows by quads of columns, on floats or on words of four bytes.
import { isOnBytes } from '@tensel/ir/internal';
import { repeat } from '../../wgsl/shader.ts';
import type { Kernel } from '../kernel.ts';
import { knownValueOf, leftZeroCode, rightZerosReader } from '../zero-points.ts';
import { SIGN_BITS } from './bytes.ts';
import type { ProductStep } from './product.ts';

/** Code that keeps the sums in the vectors `sum0_0`, `sum0_1` and so on, by row and quad. */
export interface Sums {
  /** The WGSL types of a factor's terms, and of the sums. */
  readonly term: 'f32' | 'u32';
  readonly sum: 'f32' | 'i32';
  /** Comes before all else, and names `blank`: a term of the left factor that adds nothing. */
  prologue(outputColumn: (quad: number) => string): string;
  /** Turns a quad of the left factor's terms into what `add` takes. */
  prepare(quad: string): string;
  readonly start: string;
  /** Multiplies one lane of `left0`, `left1` and so on by `right0`, `right1` and so on. */
  add(lane: number): string;
  readonly finish: string;
}

export function eachSum(
  rows: number,
  quads: number,
  piece: (sum: string, row: number, quad: number) => string,
): string {
  return repeat(rows, (row) => repeat(quads, (quad) => piece(`sum${row}_${quad}`, row, quad)));
}

function floatSums(rows: number, quads: number): Sums {
  return {
    term: 'f32',
    sum: 'f32',
    prologue: () => 'const blank = 0f;',
    prepare: (quad) => quad,
    start: eachSum(rows, quads, (sum) => `var ${sum} = vec4f();`),
    add: (lane) =>
      eachSum(rows, quads, (sum, row, quad) => `${sum} = fma(vec4(left${row}[${lane}]), right${quad}, ${sum});`),
    finish: '',
  };
}

/**
 * Unsigned bytes are moved down by 128 along with their zero points, so all products are signed. Then
 * Σ(a - x)(b - y) = Σab - xΣb - yΣ(a - x), which also holds where the sums wrap. A blank byte is x, whatever b is.
 */
function byteSums(kernel: Kernel, step: ProductStep, rows: number, quads: number): Sums {
  const [leftShift, rightShift] = step.inputs.map(({ storage }) => (storage.format === 'u8' ? 128 : 0));
  const needsColumnSums = knownValueOf(step.inputs[2]) !== leftShift;
  const needsRowSums = knownValueOf(step.inputs[3]) !== rightShift;
  const dot = kernel.context.hasPackedDot ? 'dot4I8Packed' : 'dotOfBytes';
  kernel.declare(`fn dotEach(left: u32, rights: vec4u) -> vec4i {
    return vec4(${repeat(4, (lane) => `${dot}(left, rights[${lane}])`, ',')});
  }`);
  const eachColumnSum = (piece: (quad: number) => string): string => repeat(needsColumnSums ? quads : 0, piece);
  const eachRowSum = (piece: (row: number) => string): string => repeat(needsRowSums ? rows : 0, piece);
  const correction = (row: number, quad: number): string =>
    (needsColumnSums ? ` - leftZero * columnSums${quad}` : '') +
    (needsRowSums ? ` - rightZeros${quad} * (rowSum${row} - byteCount * leftZero)` : '');
  return {
    term: 'u32',
    sum: 'i32',
    prologue(outputColumn) {
      const readZeros = rightZerosReader(kernel, step, 4);
      return `
        let leftZero = ${leftZeroCode(kernel, step)} - ${leftShift};
        let blank = u32((leftZero + ${leftShift}) & 255) * 0x01010101;
        ${repeat(quads, (quad) => `let rightZeros${quad} = ${readZeros(outputColumn(quad))} - ${rightShift};`)}`;
    },
    prepare: (quad) => (leftShift ? `(${quad} ^ vec4(${SIGN_BITS}u))` : quad),
    start: `
      var byteCount = 0;
      ${eachSum(rows, quads, (sum) => `var ${sum} = vec4i();`)}
      ${eachColumnSum((quad) => `var columnSums${quad} = vec4i();`)}
      ${eachRowSum((row) => `var rowSum${row} = 0;`)}`,
    add: (lane) => `
      byteCount += 4;
      ${eachSum(rows, quads, (sum, row, quad) => `${sum} += dotEach(left${row}[${lane}], right${quad});`)}
      ${eachColumnSum((quad) => `columnSums${quad} += dotEach(0x01010101, right${quad});`)}
      ${eachRowSum((row) => `rowSum${row} += ${dot}(left${row}[${lane}], 0x01010101u);`)}`,
    finish: eachSum(rows, quads, (sum, row, quad) => `${sum} = ${sum}${correction(row, quad)};`),
  };
}

export function sumsFor(kernel: Kernel, step: ProductStep, rows: number, quads: number): Sums {
  return isOnBytes(step) ? byteSums(kernel, step, rows, quads) : floatSums(rows, quads);
}
