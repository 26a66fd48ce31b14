// Passes fold weights and backends pack them, so a run that gives its own value for one needs a model of its own.
import type { Graph, Overridable } from '../graph.ts';
import type { Inputs } from './inputs.ts';
import type { AnyOutput } from './outputs.ts';
import type { AnyRunOptions, Runner } from './runner.ts';

interface Variant {
  run(inputs: Inputs, options: AnyRunOptions): Promise<Record<string, AnyOutput>>;
  dispose(): Promise<void>;
}

export class Overrides {
  readonly #weights: Overridable;
  readonly #open: (graph: Graph) => Promise<Variant>;
  /** One for each set of weights that runs have given. */
  readonly #models = new Map<string, Promise<Variant>>();

  constructor(weights: Overridable, open: (graph: Graph) => Promise<Variant>) {
    this.#weights = weights;
    this.#open = open;
  }

  /** Gives nothing for a run that leaves all weights as they are. */
  run(runner: Runner, inputs: Inputs, options: AnyRunOptions): Promise<Record<string, AnyOutput>> | undefined {
    const given = Object.keys(inputs ?? {});
    const ports = this.#weights.ports.filter(({ name }) => given.includes(name));
    if (ports.length === 0) return undefined;
    const kept = runner.keepInputs(inputs, ports);
    return this.#modelFor(ports.map(({ name }) => name))
      .then((model) => model.run(kept, options))
      .finally(() => {
        for (const tensor of Object.values(kept)) tensor.dispose();
      });
  }

  async dispose(): Promise<void> {
    for (const opening of await Promise.allSettled(this.#models.values())) {
      if (opening.status === 'fulfilled') await opening.value.dispose();
    }
  }

  #modelFor(names: readonly string[]): Promise<Variant> {
    const key = JSON.stringify(names);
    const model = this.#models.get(key) ?? this.#weights.graphWith(new Set(names)).then(this.#open);
    this.#models.set(key, model);
    return model;
  }
}
