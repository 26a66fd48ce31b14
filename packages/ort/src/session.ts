import type * as common from 'onnxruntime-common';
import type { ByteSource } from 'tensel';
import { loadModel, readArguments } from './create.ts';
import { inTenselsName, refuse } from './errors.ts';
import { type Fetches, Handler } from './handler.ts';
import { chooseBackend } from './providers.ts';
import { isTensor } from './tensor.ts';

type RunOptions = common.InferenceSession.RunOptions;
type FetchesOrOptions = common.InferenceSession.FetchesType | RunOptions;

/** The second argument of `run` names outputs, in a list or as keys, or else it is the options. */
function fetchesIn(given: FetchesOrOptions, outputNames: readonly string[]): Fetches | undefined {
  if (Array.isArray(given)) {
    if (given.length === 0) refuse('the list of fetches is empty');
    const stranger = given.find((name) => !outputNames.includes(name));
    if (stranger !== undefined)
      refuse(`there is no output ${JSON.stringify(stranger)}; the model gives ${outputNames.join(', ')}`);
    return new Map(given.map((name) => [name, null]));
  }
  const entries = Object.entries(given).filter(
    ([name, value]) => outputNames.includes(name) && (value === null || isTensor(value)),
  );
  return entries.length > 0 ? new Map(entries) : undefined;
}

function checkRunOptions({ terminate, activeLoraAdapters }: RunOptions): void {
  if (terminate) refuse('the option `terminate` is set');
  if (activeLoraAdapters?.length) refuse('the option `activeLoraAdapters` is not supported');
}

export class InferenceSession implements common.InferenceSession {
  /** transformers.js disposes of a session through `handler`. */
  private constructor(readonly handler: Handler) {}

  static create(given: ByteSource | ArrayBufferLike, ...rest: unknown[]): Promise<InferenceSession> {
    return inTenselsName('load the model', async () => {
      const [source, options] = readArguments(given, rest);
      const backend = await chooseBackend(options);
      const model = await loadModel(source, options, backend);
      try {
        return new InferenceSession(new Handler(model, options, backend.device));
      } catch (error) {
        await model.dispose();
        throw error;
      }
    });
  }

  get inputNames(): readonly string[] {
    return this.handler.inputNames;
  }

  get outputNames(): readonly string[] {
    return this.handler.outputNames;
  }

  get inputMetadata(): readonly common.InferenceSession.ValueMetadata[] {
    return this.handler.inputMetadata;
  }

  get outputMetadata(): readonly common.InferenceSession.ValueMetadata[] {
    return this.handler.outputMetadata;
  }

  run(
    feeds: common.InferenceSession.FeedsType,
    second: FetchesOrOptions = {},
    third: RunOptions = {},
  ): Promise<common.InferenceSession.ReturnType> {
    return inTenselsName('run the model', () => {
      if (typeof feeds !== 'object' || feeds === null || Array.isArray(feeds) || isTensor(feeds)) {
        refuse("the feeds are an object with a tensor under each input's name");
      }
      const fetches = fetchesIn(second, this.outputNames);
      checkRunOptions(fetches ? third : (second as RunOptions));
      return this.handler.run(feeds, fetches ?? new Map(this.outputNames.map((name) => [name, null])));
    });
  }

  release(): Promise<void> {
    return this.handler.dispose();
  }

  /** ONNX Runtime's profile is of its own kernels. Tensel's comes from `onProfile` in its own interface. */
  startProfiling(): void {}

  endProfiling(): void {}
}
