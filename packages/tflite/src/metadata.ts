// A model's strings: its own entries, the description that TFLite's metadata tools nest in one, and the text files that
// they append.
import { rootOf, type Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, quote } from '@tensel/ops/internal';
import type { TfliteFile } from './file.ts';
import { AssociatedFile, Metadata, Model, ModelInfo, SubgraphInfo, TensorInfo } from './slots.ts';
import { startsToPack, zipEntriesAfter } from './zip.ts';

/** Labels along an axis, as of a classifier, and labels of values, as of a detector. */
const LABEL_KINDS = [2, 3];
const MOST_TEXT_BYTES = 2 ** 24;
const MOST_FILES = 256;

/** Nothing for binary data. Zeros at the end are padding. */
function textIn(bytes: Uint8Array = new Uint8Array()): string | undefined {
  const text = new TextDecoder().decode(bytes.slice(0, bytes.findLastIndex((byte) => byte !== 0) + 1));
  return text.includes('\0') ? undefined : text;
}

/** The first that an output has. Others are translations. */
function labelFileIn(info: Table): string | undefined {
  const outputs = info.tables(ModelInfo.subgraphs)[0]?.tables(SubgraphInfo.outputs) ?? [];
  const files = outputs.flatMap((output) => output.tables(TensorInfo.files));
  return files.find((file) => LABEL_KINDS.includes(file.byte(AssociatedFile.kind)))?.string(AssociatedFile.name);
}

export async function metadataOf(file: TfliteFile): Promise<Record<string, string>> {
  const strings = new Map<string, string | undefined>();
  let budget = MOST_TEXT_BYTES;
  const fits = (size: number): boolean => {
    if (size > budget) return false;
    budget -= size;
    return true;
  };

  let info: Table | undefined;
  for (const entry of file.root.tables(Model.metadata)) {
    const [name, bytes] = [entry.string(Metadata.name), file.buffer(entry.int(Metadata.buffer))];
    if (name === 'TFLITE_METADATA' && String.fromCharCode(...bytes.subarray(4, 8)) === 'M001') info = rootOf(bytes);
    else if (fits(bytes.length)) strings.set(name, textIn(bytes));
  }
  for (const field of ['name', 'description', 'version', 'author', 'license'] as const) {
    if (info?.string(ModelInfo[field])) strings.set(field, info.string(ModelInfo[field]));
  }

  const labelFile = info && labelFileIn(info);
  const packed = zipEntriesAfter(file.bytes);
  if (!packed && labelFile && startsToPack(file.bytes, labelFile)) {
    invalidModel(`the file is cut short or damaged: the archive that holds ${quote(labelFile)} has no end`);
  }
  for (const { name, size, read } of packed?.slice(0, MOST_FILES) ?? []) {
    if (fits(size)) strings.set(name, textIn(await read()));
  }
  if (labelFile && strings.has(labelFile)) strings.set('labels', strings.get(labelFile));
  return Object.fromEntries([...strings].flatMap(([key, text]) => (text ? [[key, text]] : [])));
}
