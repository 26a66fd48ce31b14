import { deflateRawSync, gzipSync } from 'node:zlib';
import { byte, string, tables } from '@tensel/testing/flatbuffers-schema';
import { encodeFlatBuffer } from '@tensel/testing/flatbuffers-writer';
import { Net } from './net.ts';

export const LABELS = { 'de.txt': 'Katze\nHündin\n', 'en.txt': 'cat\ndog\n', 'index.bin': '\x01\0\x02' };

const file = { name: string(0), kind: byte(2) };
const metadataSchema = { name: string(0), subgraphs: tables(3, { outputs: tables(3, { files: tables(6, file) }) }) };

/** A classifier whose metadata names its files of labels. */
export function described(): Uint8Array {
  const net = new Net();
  const x = net.input({ name: 'features', type: 'uint8', shape: [1, 2], scale: 0.125, zeroPoint: 128 });
  net.op('SOFTMAX', [x], { beta: 1 }, { name: 'scores', type: 'uint8', shape: [1, 2], scale: 1 / 256 });
  const files = [
    { name: 'index.bin', kind: 6 },
    { name: 'en.txt', kind: 2 },
    { name: 'de.txt', kind: 2 },
  ];
  const info = encodeFlatBuffer({ name: 'Pets', subgraphs: [{ outputs: [{ files }] }] }, metadataSchema, 'M001');
  return net.bytes({ metadata: { min_runtime_version: Buffer.from('1.5.0\0\0\0'), TFLITE_METADATA: info } });
}

const words = (...values: number[]) => new Uint8Array(Uint32Array.from(values).buffer);
const shorts = (...values: number[]) => new Uint8Array(Uint16Array.from(values).buffer);

export function zipOf(
  texts: Record<string, string>,
  { isDeflated = false, start = 0, statedSize = undefined } = {},
): Buffer {
  let [contents, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [name, text] of Object.entries(texts)) {
    const data = isDeflated ? deflateRawSync(text) : Buffer.from(text);
    const checksum = gzipSync(text).subarray(-8, -4);
    const sizes = words(data.length, statedSize ?? Buffer.byteLength(text));
    const header = [shorts(20, 0, isDeflated ? 8 : 0, 0, 0), checksum, sizes, shorts(name.length, 0)];
    const place = [shorts(0, 0, 0), words(0, start + contents.length)];
    directory = Buffer.concat([directory, words(0x02014b50), shorts(20), ...header, ...place, Buffer.from(name)]);
    contents = Buffer.concat([contents, words(0x04034b50), ...header, Buffer.from(name), data]);
  }
  const count = Object.keys(texts).length;
  const end = [
    words(0x06054b50),
    shorts(0, 0, count, count),
    words(directory.length, start + contents.length),
    shorts(0),
  ];
  return Buffer.concat([contents, directory, ...end]);
}
