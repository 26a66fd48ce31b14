import { type AnyTensor, invalidInput, quote, TenselError } from '@tensel/ops/internal';
import type { Graph } from '../graph.ts';
import type { OptionNames } from '../options.ts';
import type { Inputs } from './inputs.ts';
import type { AnyOutput, OutputsKeeping } from './outputs.ts';
import { type AnyRunOptions, modelDisposed, type Runner, type RunOptions } from './runner.ts';
import { PAST, type StatePair, StreamState } from './state.ts';

export interface StreamOptions {
  /** For each input that holds state, the output that gives its next value. `past_key_values.*` and `present.*` need no entry, nor do a TFLite model's variables. */
  pairs?: Readonly<Record<string, string>>;
}

const STREAM_OPTIONS: OptionNames<StreamOptions> = { pairs: true };
const PRESENT = 'present.';

function pairsOf(
  { inputs, outputs }: Graph,
  variables: readonly string[],
  given?: StreamOptions['pairs'],
): StatePair[] {
  if (given != null && (typeof given !== 'object' || Array.isArray(given))) {
    invalidInput('`pairs` maps the names of inputs to those of outputs');
  }
  const outputsByName = new Map(outputs.map((port) => [port.name, port]));
  const caches = inputs
    .filter(({ name }) => name.startsWith(PAST))
    .map(({ name }): [string, string] => [name, PRESENT + name.slice(PAST.length)])
    .filter(([, output]) => outputsByName.has(output));
  const names = new Map([...variables.map((name) => [name, name] as const), ...caches, ...Object.entries(given ?? {})]);
  if (names.size === 0) invalidInput(`the model has no ${PAST}* with a ${PRESENT}*: name its state in \`pairs\``);
  const fixed = inputs.filter(({ name }) => name.startsWith(PAST) && !names.has(name)).map((input) => ({ input }));
  const paired = Array.from(names, ([from, to]) => {
    const input = inputs.find(({ name }) => name === from) ?? invalidInput(`there is no input ${quote(from)} to pair`);
    const { dtype } = outputsByName.get(to) ?? invalidInput(`there is no output ${quote(to)} to pair`);
    if (dtype !== input.dtype)
      invalidInput(`the output ${quote(to)} is ${dtype}, but the input ${quote(from)} is ${input.dtype}`);
    return { input, output: to };
  });
  return [...paired, ...fixed];
}

/** Outside a stream, every run finds a model's variables as they are at first. */
export function runFromStart(
  runner: Runner,
  variables: readonly string[],
  inputs: Inputs,
  options: AnyRunOptions,
): Promise<Record<string, AnyOutput>> {
  const state = new StreamState(pairsOf(runner.graph, variables));
  return runner.run(inputs, options, state).finally(() => state.clear());
}

/** Runs of one model that feed its state back, which stays in the backend. */
export class Stream {
  /** Gives nothing once the model has been disposed. It also keeps the model from being reclaimed. */
  readonly #runnerOf: () => Runner | undefined;
  readonly #state: StreamState;
  #isDisposed = false;

  /** @internal */
  constructor(runnerOf: () => Runner | undefined, variables: readonly string[], options: StreamOptions) {
    this.#runnerOf = runnerOf;
    const runner = this.#runner();
    runner.checkOptions('stream', options, STREAM_OPTIONS);
    this.#state = new StreamState(pairsOf(runner.graph, variables, options.pairs));
  }

  /**
   * Like the model's `run`, with the state left out of the inputs and outputs. The state starts as zeros, or as an empty
   * cache; an input that is given all the same takes its place. A run that fails leaves the state as it was.
   */
  run<const Name extends string>(
    inputs: Inputs,
    options: RunOptions & { keep: readonly Name[] },
  ): Promise<OutputsKeeping<Name>>;
  run(inputs: Inputs, options?: RunOptions): Promise<Record<string, AnyTensor>>;
  async run(inputs: Inputs, options: AnyRunOptions = {}): Promise<Record<string, AnyOutput>> {
    return this.#runner().run(inputs, options, this.#state);
  }

  /** Runs that are asked for after this start from no state. */
  reset(): void {
    void this.#runner().afterRuns(() => this.#state.clear());
  }

  /** Lets the runs that have been asked for finish, then frees the state. The model stays usable. */
  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await this.#runnerOf()?.afterRuns(() => {});
    this.#state.clear();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #runner(): Runner {
    if (this.#isDisposed) throw new TenselError('disposed', 'the stream has been disposed');
    return this.#runnerOf() ?? modelDisposed();
  }
}
