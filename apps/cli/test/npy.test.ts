import { readFileSync } from 'node:fs';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { seededRandom } from '@tensel/testing/seeded-values';
import { TenselError, type Tensor } from 'tensel';
import { describe, expect, test } from 'vitest';
import { convert } from '../src/models/convert.ts';
import { readNpy, writeNpy } from '../src/npy.ts';

function npy(dictionary, values, version = 1) {
  const length = Buffer.alloc(version === 1 ? 2 : 4);
  length.writeUInt16LE(dictionary.length + 1);
  const start = Buffer.from(`\x93NUMPY${String.fromCharCode(version)}\0`, 'latin1');
  return Buffer.concat([start, length, Buffer.from(`${dictionary}\n`), Buffer.from(values)]);
}

const header = (descr, shape, isFortran = false) =>
  `{'descr': '${descr}', 'fortran_order': ${isFortran ? 'True' : 'False'}, 'shape': ${shape}, }`;

describe.each([
  ['bool', 'b1', Uint8Array],
  ['int8', 'i1', Int8Array],
  ['int16', 'i2', Int16Array],
  ['int32', 'i4', Int32Array],
  ['int64', 'i8', BigInt64Array],
  ['uint8', 'u1', Uint8Array],
  ['uint16', 'u2', Uint16Array],
  ['uint32', 'u4', Uint32Array],
  ['uint64', 'u8', BigUint64Array],
  ['float16', 'f2', Uint16Array],
  ['float32', 'f4', Float32Array],
  ['float64', 'f8', Float64Array],
])('%s', (dtype, code, ArrayType) => {
  const arrayOf = (values) => ArrayType.from(values, code === 'i8' || code === 'u8' ? BigInt : Number);
  const tensor = { dtype, shape: [2, 3, 2], data: arrayOf([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]) };

  test('is read in both byte orders, both axis orders and all versions', () => {
    for (const isFortran of [false, true]) {
      const values = isFortran ? [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11] : tensor.data;
      const elements = Array.from(values, (value) => [...new Uint8Array(arrayOf([value]).buffer)]);
      for (const [order, version] of [
        ['<', 1],
        ['>', 2],
        ['<', 3],
      ]) {
        const bytes = elements.flatMap((element) => (order === '>' ? element.toReversed() : element));
        expect(readNpy(npy(header(order + code, '(2, 3, 2)', isFortran), bytes, version))).toEqual(tensor);
      }
    }
  });

  test('is written with its values aligned', () => {
    const file = writeNpy(tensor);
    expect((file.length - tensor.data.byteLength) % 64).toBe(0);
    expect(readNpy(file)).toEqual(tensor);
  });
});

test.each([
  ['a scalar', header('|u1', '()'), [7], []],
  ['a vector', header('|u1', '(1,)'), [7], [1]],
  ['an empty tensor', header('|u1', '(999, 0)', true), [], [999, 0]],
  ['the header of another writer', '{"shape":(1L,1L),"fortran_order":False,"descr":"u1"}', [7], [1, 1]],
])('%s is read', (_, dictionary, values, shape) => {
  const tensor = readNpy(npy(dictionary, values));
  expect(tensor).toEqual({ dtype: 'uint8', shape, data: Uint8Array.from(values) });
  expect(readNpy(writeNpy(tensor))).toEqual(tensor);
});

test.each([
  ['an archive', Buffer.from('PK\x03\x04'), /no \.npy file/],
  ['objects', npy(header('|O', '(1,)'), []), /'\|O'/],
  ['complex numbers', npy(header('<c8', '(1,)'), []), /'<c8'/],
  ['records', npy("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", []), /records/],
  ['a later version', npy(header('<f4', '(0,)'), [], 4), /version 4/],
  ['a negative size', npy(header('<f4', '(-1,)'), []), /shape/],
  ['too few values', npy(header('<f4', '(2,)'), [0, 0, 0, 0]), /needs 8 bytes, not 4/],
  ['a size past the limit', npy(header('<f4', '(99999, 99999)'), []), /limit/],
])('%s is refused', (_, bytes, message) => {
  expect(() => readNpy(bytes)).toThrow(message);
});

test('a mutated file gives a sound tensor or a TenselError', () => {
  const random = seededRandom(7);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const seeds = [1, 2].map((version) => npy(header('>i2', '(2, 3, 4)', version === 2), Array(64).fill(1), version));
  const signs = [...Buffer.from("0123456789(),'<>fiub[ -"), 0, 255];
  const outcomes = { read: 0, refused: 0 };
  for (let round = 0; round < 5000; round++) {
    const bytes = [...pick(seeds)];
    for (let edits = pick([1, 1, 3]); edits > 0; edits--) {
      bytes.splice(Math.floor(random() * bytes.length), pick([0, 1, 1, 1, 999]), pick(signs));
    }
    let tensor: Tensor | undefined;
    try {
      tensor = readNpy(Uint8Array.from(bytes));
    } catch (error) {
      if (!(error instanceof TenselError)) throw error;
    }
    outcomes[tensor ? 'read' : 'refused']++;
    if (tensor) expect(tensor.data.length).toBe(tensor.shape.reduce((a, b) => a * b, 1));
  }
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(500);
});

test.runIf(hasTestData)('a file from NumPy is written back byte for byte', () => {
  const file = readFileSync(testDataPath('zoo', 'ultraface-rfb-320', 'scores.npy'));
  expect(Buffer.compare(writeNpy(readNpy(file)), file)).toBe(0);
});

test('conversion rounds floats, and changes no other value', () => {
  const doubles = (...values) => ({ dtype: 'float64', shape: [values.length], data: Float64Array.from(values) });
  expect(convert(doubles(0.1), 'float32').data).toEqual(Float32Array.of(0.1));
  expect(convert(doubles(1), 'float16').data).toEqual(Uint16Array.of(0x3c00));
  expect(convert(doubles(-3), 'int64').data).toEqual(BigInt64Array.of(-3n));
  expect(() => convert(doubles(1, 0.5), 'int32')).toThrow('holds 0.5');
  expect(() => convert(doubles(2), 'bool')).toThrow('holds 2');
  expect(() => convert({ dtype: 'int64', shape: [], data: BigInt64Array.of(2n ** 31n) }, 'int32')).toThrow(
    '2147483648',
  );
});
