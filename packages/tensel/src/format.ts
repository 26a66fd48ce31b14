import { invalidModel } from '@tensel/ops/internal';

const LOOKALIKES: [RegExp, string][] = [
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer; fetch the real file with `git lfs pull`'],
  [/^(\xef\xbb\xbf)?\s*<[!?a-z]/i, 'an HTML or XML page, perhaps the error page of a download'],
  [/^(\xef\xbb\xbf)?\s*[{[]\s*["{[]/, 'JSON text'],
  [/^.{4}ORTM/s, "a model in ONNX Runtime's own format; use the .onnx file that it was made from"],
  [/^PK/, 'a ZIP archive, such as a PyTorch checkpoint or a MediaPipe task; unpack it or export it to ONNX'],
  [/^.\x8b/s, 'a gzip archive; unpack it first'],
  [/^(\x89PNG|\xff\xd8\xff|GIF8)/, 'a picture'],
];

/** The tags of ModelProto's fields, one of which opens an ONNX file. */
const ONNX_TAGS = [0x08, 0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72];

export type Format = 'mnn' | 'onnx' | 'tflite';

export const FORMAT_NAMES: Record<Format, string> = { mnn: 'MNN', onnx: 'ONNX', tflite: 'TFLite' };

/** Only TFLite has a signature, so each reader still checks all of its file. `url` is where it was fetched from. */
export function formatOf(bytes: Uint8Array, url?: URL): Format {
  const isNone = `${url ?? 'the file'} is no ONNX, MNN or TFLite model`;
  if (bytes.length === 0) invalidModel('the model file is empty');
  const start = String.fromCharCode(...bytes.subarray(0, 64));
  if (start.startsWith('TFL3', 4)) return 'tflite';
  const lookalike = LOOKALIKES.find(([pattern]) => pattern.test(start));
  if (lookalike) invalidModel(`${isNone}: it is ${lookalike[1]}`);
  // A FlatBuffer opens with the small offset of its root table; in Protocol Buffers a 0 there would be no tag.
  if (bytes[0] >= 8 && bytes[0] % 4 === 0 && bytes[1] === 0 && bytes[2] === 0 && bytes[3] === 0) return 'mnn';
  if (ONNX_TAGS.includes(bytes[0])) return 'onnx';
  const shown = Array.from(bytes.subarray(0, 8), (byte) => byte.toString(16).padStart(2, '0')).join(' ');
  invalidModel(`${isNone}: it starts with the bytes ${shown}`);
}
