// Strided copies on the host: folded transpositions, and the packing of weights for every backend.
import { sizeOf, type TensorData } from '@tensel/ops/internal';
import { formats } from '../format.ts';
import { createStorage } from '../storage.ts';
import { coalesce, denseView, rearrange, type View } from '../view.ts';

/** Rows and columns of a tile. Within one, both arrays stay in the cache whichever way they are walked. */
const TILE = 64;
/** Fewer adjacent elements are quicker one by one than through `set`. */
const SHORTEST_RUN = 48;

/** A plain function of plain arguments, which the engine optimises once for all copies of a format. */
function copyLine(
  from: TensorData,
  start: number,
  step: number,
  to: TensorData,
  place: number,
  placeStep: number,
  count: number,
): void {
  for (let index = 0; index < count; index++) to[place + index * placeStep] = from[start + index * step];
}

/** Twice as fast as four calls of `copyLine`: the loop costs a quarter, and neighbouring lines share cache lines. */
function copyFourLines(
  from: TensorData,
  start: number,
  step: number,
  lineStep: number,
  to: TensorData,
  place: number,
  placeStep: number,
  placeLineStep: number,
  count: number,
): void {
  for (let index = 0; index < count; index++) {
    const source = start + index * step;
    const target = place + index * placeStep;
    to[target] = from[source];
    to[target + placeLineStep] = from[source + lineStep];
    to[target + 2 * placeLineStep] = from[source + 2 * lineStep];
    to[target + 3 * placeLineStep] = from[source + 3 * lineStep];
  }
}

/** The last two axes, from `start` in the source to `place` in the target. */
function copyMatrix(from: TensorData, source: View, start: number, to: TensorData, target: View, place: number): void {
  const last = source.shape.length - 1;
  // A call for each line of a few elements would cost more than the copying, so lines run along the longer side.
  const along = source.shape[last] < Math.min(TILE, source.shape[last - 1]) ? last - 1 : last;
  const across = along === last ? last - 1 : last;
  const [length, step, placeStep] = [source.shape[along], source.strides[along], target.strides[along]];
  const [lines, lineStep, placeLineStep] = [source.shape[across], source.strides[across], target.strides[across]];
  const longest = Math.floor((TILE * TILE) / Math.min(lines, TILE));
  for (let firstLine = 0; firstLine < lines; firstLine += TILE) {
    const endLine = Math.min(lines, firstLine + TILE);
    for (let first = 0; first < length; first += longest) {
      const count = Math.min(longest, length - first);
      for (let line = firstLine; line < endLine; ) {
        const lineStart = start + line * lineStep + first * step;
        const linePlace = place + line * placeLineStep + first * placeStep;
        if (line + 4 <= endLine) {
          copyFourLines(from, lineStart, step, lineStep, to, linePlace, placeStep, placeLineStep, count);
          line += 4;
        } else {
          copyLine(from, lineStart, step, to, linePlace, placeStep, count);
          line++;
        }
      }
    }
  }
}

function withTwoAxes(view: View): View {
  return view.shape.length >= 2 ? view : rearrange(view, [1, view.shape[0] ?? 1], [0, view.strides[0] ?? 1]);
}

const arraysByWidth = new Map(
  [Uint8Array, Uint16Array, Int32Array, BigInt64Array].map((type) => [type.BYTES_PER_ELEMENT, type]),
);

/** Engines slow down tenfold on a loop that has seen more than four kinds of array, so there is one for each width. */
function asBits({ buffer, byteOffset, length, BYTES_PER_ELEMENT }: TensorData): TensorData {
  return new (arraysByWidth.get(BYTES_PER_ELEMENT) as Int32ArrayConstructor)(buffer, byteOffset, length);
}

/** Copies between views of one shape, in arrays of one format. */
export function copyElements(fromData: TensorData, fromView: View, toData: TensorData, toView: View): void {
  const [from, to] = [asBits(fromData), asBits(toData)];
  const [source, target] = coalesce([fromView, toView]).map(withTwoAxes);
  const { shape } = source;
  const last = shape.length - 1;
  const isRun = shape[last] >= SHORTEST_RUN && source.strides[last] === 1 && target.strides[last] === 1;
  const visit = (axis: number, start: number, place: number): void => {
    if (axis === last) {
      to.set(from.subarray(start, start + shape[last]) as never, place);
      return;
    }
    if (axis === last - 1 && !isRun) {
      copyMatrix(from, source, start, to, target, place);
      return;
    }
    for (let index = 0; index < shape[axis]; index++) {
      visit(axis + 1, start + index * source.strides[axis], place + index * target.strides[axis]);
    }
  };
  visit(0, source.offset, target.offset);
}

/** A view's elements in row-major order, in a new array of its format. */
export function denseCopy(data: TensorData, view: View): TensorData {
  const { format } = view.storage;
  const copy = new formats[format].array(sizeOf(view.shape));
  copyElements(data, view, copy, denseView(createStorage(format, copy.length), view.shape));
  return copy;
}
