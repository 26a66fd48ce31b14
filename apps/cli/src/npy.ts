// NumPy's .npy files, versions 1 to 3: magic, version, header length, a Python dictionary, then the values.
// The demo writes them too, so all but `readNpy` must work in a browser.
import {
  arrayTypes,
  checkShape,
  type DType,
  formatShape,
  invalidInput,
  MAX_RANK,
  sizeOf,
  type Tensor,
} from '@tensel/ops/internal';

const latin1 = (text: string): Uint8Array => Uint8Array.from(text, (sign) => sign.charCodeAt(0));

const MAGIC = latin1('\x93NUMPY');
const ALIGNMENT = 64;

const CODES: Record<DType, string> = {
  bool: 'b1',
  int8: 'i1',
  int16: 'i2',
  int32: 'i4',
  int64: 'i8',
  uint8: 'u1',
  uint16: 'u2',
  uint32: 'u4',
  uint64: 'u8',
  float16: 'f2',
  float32: 'f4',
  float64: 'f8',
};

interface Header {
  dtype: DType;
  isBigEndian: boolean;
  isColumnMajor: boolean;
  shape: number[];
}

function damaged(reason: string): never {
  invalidInput(`the .npy file is damaged: ${reason}`);
}

function parseHeader(text: string): Header {
  const field = (key: string, value: RegExp): string =>
    new RegExp(`['"]${key}['"]\\s*:\\s*${value.source}`).exec(text)?.[1] ?? damaged(`its header has no valid ${key}`);
  const descr = field('descr', /(\[|['"][^'"]{1,32}['"])/);
  const code = descr.replace(/^.[<>|=]?|.$/g, '');
  const dtype = (Object.keys(CODES) as DType[]).find((name) => CODES[name] === code);
  if (!dtype) {
    const held = descr === '[' ? 'records' : `the type ${descr}`;
    invalidInput(`the .npy file holds ${held}, and only booleans, integers and floats of up to 64 bits can be read`);
  }
  const sizes = field('shape', /\(([^()]*)\)/).split(',');
  if (sizes.at(-1)?.trim() === '') sizes.pop();
  // Python 2 wrote long integers with an L.
  if (sizes.length > MAX_RANK || !sizes.every((size) => /^\d+L?$/.test(size.trim()))) damaged('its shape is not valid');
  const shape = sizes.map((size) => Number.parseInt(size, 10));
  return {
    dtype,
    isBigEndian: descr[1] === '>',
    isColumnMajor: field('fortran_order', /(True|False)/) === 'True',
    shape,
  };
}

function toRowMajor(bytes: Uint8Array, shape: readonly number[], width: number): Uint8Array<ArrayBuffer> {
  const result = new Uint8Array(bytes.length);
  let to = 0;
  const walk = (axis: number, from: number, stride: number): void => {
    if (axis === shape.length) for (let byte = 0; byte < width; byte++) result[to++] = bytes[from + byte];
    else for (let index = 0; index < shape[axis]; index++) walk(axis + 1, from + index * stride, stride * shape[axis]);
  };
  if (bytes.length > 0) walk(0, 0, width);
  return result;
}

export function isNpy(bytes: Uint8Array): boolean {
  return MAGIC.every((byte, index) => bytes[index] === byte);
}

export function readNpy(bytes: Uint8Array): Tensor {
  if (!isNpy(bytes)) invalidInput('the file is no .npy file; write one with numpy.save');
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (file.length < 12) damaged('it ends in its header');
  const version = file[6];
  if (version < 1 || version > 3) invalidInput(`the .npy file has version ${version}, and only 1 to 3 can be read`);
  const headerStart = version === 1 ? 10 : 12;
  const start = headerStart + file.readUIntLE(8, headerStart - 8);
  if (start > file.length) damaged('it ends in its header');
  const { dtype, isBigEndian, isColumnMajor, shape } = parseHeader(file.toString('latin1', headerStart, start));

  const width = arrayTypes[dtype].BYTES_PER_ELEMENT;
  checkShape(shape, width);
  const length = sizeOf(shape) * width;
  const stored = bytes.subarray(start, start + length);
  if (stored.length !== length) damaged(`${dtype} ${formatShape(shape)} needs ${length} bytes, not ${stored.length}`);
  const { buffer } = isColumnMajor ? toRowMajor(stored, shape, width) : new Uint8Array(stored);
  if (isBigEndian && width > 1) Buffer.from(buffer)[`swap${8 * width}` as 'swap16' | 'swap32' | 'swap64']();
  return { dtype, shape, data: new arrayTypes[dtype](buffer) };
}

export function writeNpy({ dtype, shape, data }: Tensor): Uint8Array<ArrayBuffer> {
  const descr = (data.BYTES_PER_ELEMENT === 1 ? '|' : '<') + CODES[dtype];
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const dictionary = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const headerStart = MAGIC.length + 4;
  const start = Math.ceil((headerStart + dictionary.length + 1) / ALIGNMENT) * ALIGNMENT;
  const length = start - headerStart;
  const file = new Uint8Array(start + data.byteLength);
  file.set([...MAGIC, 1, 0, length & 255, length >> 8, ...latin1(`${dictionary.padEnd(length - 1)}\n`)]);
  file.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), start);
  return file;
}
