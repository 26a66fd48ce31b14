// Makes an operator of work in pieces: the event loop runs between them, and an abort ends the work.
import { isPauseDue, pause, type Work } from '@tensel/ir/internal';
import {
  arrayTypes,
  type DType,
  narrow,
  type Shape,
  scalarTypes,
  type Tensor,
  type TensorData,
  type WideArray,
  type WideTensor,
  wideArrayTypes,
  widen,
  wideTensor,
} from '@tensel/ops/internal';
import type { HostOperator } from '../operator.ts';
import { inPieces, PIECE_COST } from './pieces.ts';

/** Its values are rounded or wrapped to the dtype. */
export interface HostResult {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly data: WideArray | number[];
}

export type HostWork = Work<HostResult[]>;

function* widenInPieces(tensor: Tensor): Work<WideTensor> {
  const { dtype, shape, data } = tensor;
  if (data.length <= PIECE_COST || data.BYTES_PER_ELEMENT >= 4) return widen(tensor);
  const wide = new wideArrayTypes[scalarTypes[dtype]](data.length);
  yield* inPieces(data.length, (start, end) => {
    wide.set(widen({ dtype, shape, data: data.subarray(start, end) }).data as never, start);
  });
  return { dtype, shape, data: wide };
}

function* narrowInPieces({ dtype, shape, data }: HostResult): Work<Tensor> {
  if (data.constructor === arrayTypes[dtype]) return { dtype, shape: [...shape], data: data as TensorData };
  if (data.length <= PIECE_COST) return narrow(wideTensor(dtype, shape, data));
  const narrowed = new arrayTypes[dtype](data.length);
  yield* inPieces(data.length, (start, end) => {
    narrowed.set(narrow(wideTensor(dtype, shape, data.slice(start, end))).data as never, start);
  });
  return { dtype, shape: [...shape], data: narrowed };
}

export function onHost<Attributes>(
  compute: (inputs: WideTensor[], attributes: Attributes) => HostWork,
): HostOperator<Attributes> {
  function* withConversions(inputs: Tensor[], attributes: Attributes): Work<Tensor[]> {
    const wide: WideTensor[] = [];
    for (const input of inputs) wide.push(input && (yield* widenInPieces(input)));
    const results: Tensor[] = [];
    for (const result of yield* compute(wide, attributes)) results.push(yield* narrowInPieces(result));
    return results;
  }
  return {
    async run(inputs, attributes, signal) {
      const work = withConversions(inputs, attributes);
      for (;;) {
        const { done, value } = work.next();
        if (done) return value;
        if (isPauseDue()) await pause(signal);
      }
    },
  };
}
