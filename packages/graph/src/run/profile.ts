import { type AnyStep, flopsOf, trafficOf } from '@tensel/ir/internal';

/** One step of a run. Fusion gives a step several nodes, and a node may take several steps. */
export interface ProfileEntry {
  nodes: string[];
  /** The operators of those nodes, as the model file names them. */
  operators: string[];
  /** The primitive that ran. */
  kind: string;
  milliseconds: number;
  flops: number;
  bytes: number;
}

export function profileEntry(step: AnyStep, milliseconds: number): ProfileEntry {
  return {
    nodes: step.origins.map((origin) => origin.name),
    operators: step.origins.map((origin) => origin.operator),
    kind: step.kind,
    milliseconds,
    flops: flopsOf(step),
    bytes: trafficOf(step),
  };
}
