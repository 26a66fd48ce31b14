// The loop nest under every kernel that makes each element of its output by itself.
import { type Format, formats, widthOf } from '@tensel/ir/internal';
import type { ScalarType } from '@tensel/ops/internal';
import type { Lanes } from '../lanes/lanes.ts';
import { type LaneStep, loadLanes, storeLanes } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Pointer, Term } from '../vector/code.ts';
import { offsetBy } from '../vector/operations.ts';
import type { Given } from './kernel.ts';

export interface LoopSpec {
  /** The lanes run along the last of these axes. */
  readonly rank: number;
  readonly lanes: number;
  /** The output comes first. */
  readonly views: readonly { readonly format: Format; readonly step: 'same' | 'next' | 'strided' }[];
}

/** Where a view's first lane is. */
export interface Cursor {
  readonly format: Format;
  readonly type: ScalarType;
  readonly address: Pointer;
  readonly step: LaneStep;
  load(address?: Pointer): Lanes;
  store(value: Lanes, address?: Pointer): void;
}

type NestParameters = {
  readonly sizes: readonly 'number'[];
  /** The strides are in bytes. */
  readonly views: readonly { readonly address: 'address'; readonly strides: readonly 'number'[] }[];
};

/** The nest's parameters, and a kernel's own. */
export type LoopParameters<Own> = NestParameters & { readonly own: Own };

export function loopParameters<Own>({ rank, views }: LoopSpec, own: Own): LoopParameters<Own> {
  const forEachAxis = Array<'number'>(rank).fill('number');
  return { own, sizes: forEachAxis, views: views.map(() => ({ address: 'address', strides: forEachAxis })) };
}

export function forEachLanes(
  fn: KernelBuilder,
  args: Given<NestParameters>,
  { rank, lanes, views }: LoopSpec,
  body: (cursors: Cursor[]) => void,
): void {
  const { sizes } = args;
  const addresses = args.views.map(({ address }) => address);
  const strides = views.map(({ format, step }, index): readonly Int[] => {
    const given: readonly Int[] = args.views[index].strides;
    return step === 'strided' ? given : given.with(-1, step === 'same' ? 0 : widthOf(format));
  });
  const cursorAt = (address: Pointer, index: number): Cursor => {
    const { format, step: kind } = views[index];
    const { type } = formats[format];
    const step = kind === 'strided' ? (strides[index][rank - 1] as Term<'i32'>) : kind;
    return {
      format,
      type,
      address,
      step,
      load: (from = address) => loadLanes(fn, format, lanes, from, step),
      store: (value, to = address) => storeLanes(fn, format, value, to, step),
    };
  };
  const visit = (cursors: Cursor[]): void => {
    for (const { address, step } of cursors) if (step === 'next') fn.prefetch(address);
    body(cursors);
  };
  const nest = (axis: number, starts: Pointer[]): void => {
    const moved = (place: Int): Pointer[] =>
      starts.map((start, index) => fn.let(offsetBy(start, place, strides[index][axis]), 'cursor'));
    if (axis < rank - 1) fn.for(0, sizes[axis], 1, (place) => nest(axis + 1, moved(place)));
    else fn.forTiles(sizes[axis], lanes, (place) => visit(moved(place).map(cursorAt)));
  };
  nest(0, addresses);
}
