// The factors of a product of bytes. The kernel multiplies the weights as they are, and the epilogue makes up for the zero
// points: `sum((a - aZero) * (b - bZero)) = sum(a * b) - aZero * sum(b) - bZero * sum(a - aZero)`. In pairs, `aZero` is 0.
import {
  broadcastTo,
  type Constant,
  type ConvStep,
  createStorage,
  denseCopy,
  denseView,
  layoutKey,
  type MatmulStep,
  sliceAxis,
  type View,
} from '@tensel/ir/internal';
import { call, type Expression, operand, rebuild, sizeOf } from '@tensel/ops/internal';
import { byteRows } from '../kernels/byte-rows.ts';
import type { Form } from '../runtime/constants.ts';
import { packBytePanels } from './byte-panels.ts';
import { type Factors, panelFactor } from './multiplier.ts';
import { resultsOf } from './results.ts';
import type { Schedule } from './schedule.ts';
import { knownZeroPoints } from './zero-points.ts';

const BYTES_PER_PIECE = 2 ** 16;
/** What lies between a signed byte and the unsigned one with the top bit flipped. */
const SIGN_SHIFT = 128;

function sumLines(
  bytes: Int8Array,
  length: number,
  shift: number,
  sums: Int32Array,
  first: number,
  count: number,
): void {
  for (let line = 0; line < count; line++) {
    let sum = -shift * length;
    for (let place = line * length; place < (line + 1) * length; place++) sum += bytes[place];
    sums[first + line] = sum;
  }
}

/** For constant weights `[columns, ...depth]`, each less `shift`. */
function columnSumsForm(weights: View, shift: number): Form {
  const [columns, depth] = [weights.shape[0], sizeOf(weights.shape.slice(1))];
  const most = Math.min(columns, Math.ceil(BYTES_PER_PIECE / depth));
  return {
    format: 'i32',
    length: columns,
    *write(source, target) {
      for (let first = 0; first < columns; first += most) {
        const piece = sliceAxis(weights, 0, first, Math.min(most, columns - first));
        sumLines(denseCopy(source, piece) as Int8Array, depth, shift, target() as Int32Array, first, piece.shape[0]);
        yield;
      }
    },
  };
}

function packColumnSums(schedule: Schedule, weights: View, shift: number): View {
  const storage = createStorage('i32', weights.shape[0]);
  const constant = weights.storage.constant as Constant;
  schedule.placeAt(
    storage,
    schedule.packed(constant, `sums ${layoutKey(weights)}`, () => columnSumsForm(weights, shift)),
  );
  return denseView(storage, [storage.length]);
}

/**
 * `matrices` is the second factor as `[...matrices, columns, ...depth]`. `columns` is the same as `[columns, ...depth]`
 * for all of the output's columns, unless its rows meet different matrices.
 */
export function byteFactors(
  schedule: Schedule,
  step: ConvStep | MatmulStep,
  matrices: View,
  columnAxis: number,
  columns: View | undefined,
): Factors {
  const { output, epilogue } = step;
  const [left, , leftZero, rightZeros] = step.inputs;
  const [leftFormat, rightFormat] = [left, matrices].map(({ storage }) => storage.format as 'i8' | 'u8');
  // Quads need the sums of the columns, which only pay where they are taken once.
  const inQuads = schedule.target.supports.dotQuads && columns?.storage.constant !== undefined;
  const perWord = inQuads ? 4 : 2;
  const leftShift = inQuads && leftFormat === 'i8' ? SIGN_SHIFT : 0;
  const rightShift = inQuads && rightFormat === 'u8' ? SIGN_SHIFT : 0;
  const hasSum = !knownZeroPoints(rightZeros)?.every((zero) => zero === rightShift);

  const operands = [...(epilogue?.operands ?? [])];
  const added = (view: View): Expression => operand(operands.push(broadcastTo(view, output.shape)), 'i32');
  const moved = (zero: Expression, shift: number): Expression => (shift ? call('add', zero, shift) : zero);
  const raw = operand(0, 'i32');
  let sum = raw;
  if (inQuads && knownZeroPoints(leftZero)?.[0] !== 0 - leftShift) {
    const columnSums = added(packColumnSums(schedule, columns, rightShift));
    sum = call('sub', sum, call('mul', moved(added(leftZero), leftShift), columnSums));
  }
  if (hasSum)
    sum = call('sub', sum, call('mul', moved(added(rightZeros), -rightShift), operand(operands.length + 1, 'i32')));
  const expression = rebuild(epilogue?.expression ?? raw, (part) => (part === raw ? sum : part));
  const results = resultsOf(schedule, { ...step, epilogue: { expression, operands } }, hasSum);

  const depth = Math.ceil(sizeOf(matrices.shape.slice(columnAxis + 1)) / perWord);
  return {
    right: panelFactor(
      schedule,
      packBytePanels(schedule, matrices, columnAxis, perWord),
      depth,
      `${rightFormat}x${perWord}`,
    ),
    encoding: byteRows({ format: leftFormat, perWord, zeroPointFormat: leftZero.storage.format, hasSum }),
    zeroPoint: schedule.addressOf(leftZero),
    results,
  };
}
