// The arguments of `InferenceSession.create`, as those of `load`.
import { env, type InferenceSession } from 'onnxruntime-common';
import type { BackendOptions, ByteSource, Model } from 'tensel';
import { refuse } from './errors.ts';

export type SessionOptions = InferenceSession.SessionOptions;

/** A buffer may be followed by an offset and a length, and all by the options. */
export function readArguments(
  source: ByteSource | ArrayBufferLike,
  rest: readonly unknown[],
): [ByteSource, SessionOptions] {
  const [offset, length] = rest.filter((each) => typeof each === 'number');
  const options = rest.find((each) => typeof each === 'object' && each !== null) ?? {};
  if (offset === undefined) return [source as ByteSource, options];
  if (ArrayBuffer.isView(source) || typeof source === 'string') refuse('only an ArrayBuffer takes an offset');
  return [new Uint8Array(source as ArrayBuffer, offset, length), options];
}

/** An entry that is only a path stands for the file there. */
function externalFilesOf({ externalData = [] }: SessionOptions): Record<string, ByteSource> {
  const entries = externalData.map((file) =>
    typeof file === 'string'
      ? [file, file]
      : 'path' in file
        ? [file.path, file.data]
        : refuse('each entry of `externalData` is a path, or `{ path, data }`'),
  );
  return Object.fromEntries(entries);
}

function isVerbose({ logSeverityLevel }: SessionOptions): boolean {
  return logSeverityLevel === undefined ? env.logLevel === 'verbose' || env.logLevel === 'info' : logSeverityLevel <= 1;
}

/** All other options tune ONNX Runtime's own work, and so have nothing to change here. */
export async function loadModel(source: ByteSource, options: SessionOptions, backend: BackendOptions): Promise<Model> {
  if (options.optimizedModelFilePath) refuse('the option `optimizedModelFilePath` is not supported');
  const { load } = await import('tensel');
  const model = await load(source, { ...backend, externalData: externalFilesOf(options) });
  if (isVerbose(options)) for (const { message } of model.notes) console.info(`Tensel: ${message}`);
  return model;
}
