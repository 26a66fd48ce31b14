// The loop nest under every kernel that makes each element of its output by itself.
import { bytesOf, type ScalarType } from '@tensel/ops/internal';
import { type LaneStep, type Lanes, loadLanes, storeLanes } from '../lanes/lanes.ts';
import { type Int, offsetBy, type Term } from '../wasm/instructions.ts';
import type { KernelBuilder } from './kernel.ts';

export interface LoopSpec {
  /** The lanes run along the last of these axes. */
  readonly rank: number;
  readonly lanes: number;
  /** The output comes first. */
  readonly views: readonly { readonly type: ScalarType; readonly step: 'same' | 'next' | 'strided' }[];
}

/** Where a view's first lane is. */
export interface Cursor {
  readonly type: ScalarType;
  readonly address: Term<'i32'>;
  readonly step: LaneStep;
  load(address?: Int): Lanes;
  store(value: Lanes, address?: Int): void;
}

/** Its arguments are the sizes, then for each view its address and its strides in bytes. */
export function forEachLanes(
  fn: KernelBuilder,
  { rank, lanes, views }: LoopSpec,
  body: (cursors: Cursor[]) => void,
): void {
  const sizes = fn.numbers(rank);
  const addresses: Term<'i32'>[] = [];
  const strides = views.map(({ type, step }): Int[] => {
    addresses.push(fn.address());
    const given: Int[] = fn.numbers(rank);
    return step === 'strided' ? given : given.with(-1, step === 'same' ? 0 : bytesOf(type));
  });
  const cursorAt = (address: Term<'i32'>, index: number): Cursor => {
    const { type, step: kind } = views[index];
    const step = kind === 'strided' ? (strides[index][rank - 1] as Term<'i32'>) : kind;
    return {
      type,
      address,
      step,
      load: (from = address) => loadLanes(fn, type, lanes, from, step),
      store: (value, to = address) => storeLanes(fn, value, to, step),
    };
  };
  const nest = (axis: number, starts: Term<'i32'>[]): void => {
    const moved = (place: Int): Term<'i32'>[] =>
      starts.map((start, index) => fn.let(offsetBy(start, place, strides[index][axis])));
    if (axis < rank - 1) fn.for(0, sizes[axis], 1, (place) => nest(axis + 1, moved(place)));
    else fn.forTiles(sizes[axis], lanes, (place) => body(moved(place).map(cursorAt)));
  };
  nest(0, addresses);
}
