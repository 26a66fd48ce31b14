import type { Program } from '@tensel/ir/internal';
import { sameShape, type TensorData } from '@tensel/ops/internal';
import type { GraphNode, Ref } from '../graph.ts';
import type { Stage } from '../plan/stage.ts';
import type { RunTensor } from '../run-tensor.ts';

const MAX_VARIANTS = 32;

export interface CompiledStage extends Stage {
  /** Absent where planning left nothing to run. */
  readonly program?: Program;
}

type TensorOf = (ref: Ref) => RunTensor;

function sameValues(a: TensorData, b: TensorData): boolean {
  for (let index = 0; index < a.length; index++) if (!Object.is(a[index], b[index])) return false;
  return true;
}

async function hasValues({ assumptions }: Stage, tensorOf: TensorOf, signal?: AbortSignal): Promise<boolean> {
  for (const { ref, values } of assumptions) {
    const tensor = tensorOf(ref);
    if (!values?.length || values === tensor.constant) continue;
    if (!sameValues(values.read(), (await tensor.read(signal)).data)) return false;
  }
  return true;
}

/** The most recently used plans for each node that starts a stage. */
export class StageCache {
  readonly #variants = new Map<GraphNode, CompiledStage[]>();

  /** The most recent plan, if it fits and no value has to be read to tell. A loop asks at every iteration. */
  latest(first: GraphNode, tensorOf: TensorOf): CompiledStage | undefined {
    const stage = this.#variants.get(first)?.[0];
    if (!stage) return undefined;
    for (const { ref, shape, values } of stage.assumptions) {
      const tensor = tensorOf(ref);
      if (!sameShape(shape, tensor.shape) || (values?.length && values !== tensor.constant)) return undefined;
    }
    return stage;
  }

  async find(first: GraphNode, tensorOf: TensorOf, signal?: AbortSignal): Promise<CompiledStage | undefined> {
    const variants = this.#variants.get(first) ?? [];
    for (const [place, stage] of variants.entries()) {
      const hasShapes = stage.assumptions.every(({ ref, shape }) => sameShape(shape, tensorOf(ref).shape));
      if (!hasShapes || !(await hasValues(stage, tensorOf, signal))) continue;
      variants.unshift(...variants.splice(place, 1));
      return stage;
    }
    return undefined;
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
