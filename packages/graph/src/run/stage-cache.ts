import { sameShape, type WideArray } from '@tensel/ops/internal';
import type { Program } from '../backend.ts';
import type { GraphNode, Ref } from '../graph.ts';
import type { Slot, Stage } from '../plan/stage.ts';

const MAX_VARIANTS = 32;

export interface CompiledStage extends Stage {
  /** Absent where planning left nothing to run. */
  readonly program?: Program;
}

function sameValues(a: WideArray, b: WideArray): boolean {
  for (let index = 0; index < a.length; index++) if (!Object.is(a[index], b[index])) return false;
  return true;
}

function holds({ assumptions }: Stage, slots: ReadonlyMap<Ref, Slot>): boolean {
  return assumptions.every(({ ref, shape, data }) => {
    const slot = slots.get(ref) as Slot;
    return sameShape(shape, slot.shape) && (!data || sameValues(data, slot.data));
  });
}

/** The most recently used plans for each node that starts a stage. */
export class StageCache {
  readonly #variants = new Map<GraphNode, CompiledStage[]>();

  find(first: GraphNode, slots: ReadonlyMap<Ref, Slot>): CompiledStage | undefined {
    const variants = this.#variants.get(first) ?? [];
    const place = variants.findIndex((stage) => holds(stage, slots));
    if (place > 0) variants.unshift(...variants.splice(place, 1));
    return place < 0 ? undefined : variants[0];
  }

  add(first: GraphNode, stage: CompiledStage): void {
    const variants = [stage, ...(this.#variants.get(first) ?? [])];
    if (variants.length > MAX_VARIANTS) variants.pop()?.program?.dispose();
    this.#variants.set(first, variants);
  }

  clear(): void {
    for (const variants of this.#variants.values()) for (const stage of variants) stage.program?.dispose();
    this.#variants.clear();
  }
}
