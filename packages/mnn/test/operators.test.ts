import { readFileSync } from 'node:fs';
import { operatorNames } from '@tensel/mnn/internal';
import { arrayTypes } from '@tensel/ops/internal';
import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { readConformanceCases } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { decode } from '@tensel/testing/flatbuffers-schema';
import { netSchema, typeOf } from '@tensel/testing/mnn-schema';
import { describe, expect, test } from 'vitest';
import { cases } from './cases/all.ts';
import { type Cases, type Net, netOf } from './cases/case.ts';
import { rareCases } from './cases/lenient.ts';
import { transformerCases } from './cases/transformers.ts';
import { run, valuesOf } from './helpers.ts';

// What MNN 3.6.1 gives for each case's file on an x86-64 CPU, to six digits: a dtype, a shape and values per output.
const native = JSON.parse(readFileSync(new URL('cases/native-outputs.json', import.meta.url), 'utf8'));

describe.each(backends)('as native MNN, on %s', (backend) => {
  test.each(Object.keys(cases))('%s', async (name) => {
    const results = Object.values(await run(cases[name], { backend }));
    expect(results).toHaveLength(native[name].length);
    for (const [index, [dtype, shape, values]] of native[name].entries()) {
      const expected = { dtype, shape, data: new arrayTypes[dtype](values) };
      expectClose(results[index], expected, near(2e-4), `output ${index}`);
    }
  });
});

const floats = (net: Net, values: number[], shape = [values.length], layout?) =>
  net.given(shape, new Float32Array(values), layout);
const reduce = (operation) => (net: Net) =>
  net.op('Reduction', [floats(net, [-1, 2, -3])], { ReductionParam: { operation } });
const floorMod = (source) => (net: Net) => {
  net.frame = { source };
  net.binary(17, net.ints([-7, 7]), net.ints([3, -3]));
};

/** Where MNN's CPU backend has no kernel, or one with a fault, the operator's plain meaning counts. */
const stated: Record<string, [Cases[string], number[]]> = {
  'Reduction ASUM': [reduce('ASUM'), [6]],
  'DynamicQuant of values that are all the same': [
    (net) => {
      const [levels, scale, zero] = net.opAll('DynamicQuant', [floats(net, [0, 0])], undefined, { outputs: 3 });
      net.binary(2, net.binary(1, net.op('Cast', [levels], { CastParam: { to: 'float' } }), zero), scale);
    },
    [0, 0],
  ],
  'Reduction SUMSQ': [reduce('SUMSQ'), [14]],
  'Eltwise with coefficients': [
    (net) =>
      net.op('Eltwise', [floats(net, [1, 2]), floats(net, [5, 7])], { Eltwise: { type: 'SUM', coeff: [2, -1] } }),
    [-3, -3],
  ],
  'BinaryOp DIV, MAX_TEMP and MIN_TEMP': [
    (net) =>
      [3, 4, 5].reduce((x, code, at) => net.binary(code, x, net.floats([[2, 1, 3][at]], [])), floats(net, [0, 4, 9])),
    [1, 2, 3],
  ],
  'FLOORMOD of integers floors': [floorMod('tensorflow'), [2, -2]],
  "FLOORMOD of integers that stands for ONNX's fmod truncates": [floorMod('onnx'), [-1, 1]],
  BatchNorm: [
    (net) =>
      net.op('BatchNorm', [floats(net, [3, 5], [1, 2, 1, 1], 'NC4HW4')], {
        BatchNorm: { slope: [2, 3], bias: [1, 0], mean: [1, 1], variance: [3, 15], epsilon: 1 },
      }),
    [3, 3],
  ],
  'ConvertTensor of rank 3 from NHWC': [
    (net) => net.convert(floats(net, [1, 2, 3, 4, 5, 6], [1, 2, 3], 'NHWC'), 'NCHW'),
    [1, 4, 2, 5, 3, 6],
  ],
  'Pooling of int8': [
    (net) => {
      const levels = net.op('FloatToInt8', [floats(net, [-8, 2], [1, 1, 1, 2], 'NC4HW4')], {
        QuantizedFloatParam: { tensorScale: [2] },
      });
      net.op('Pooling', [levels], { Pool: { kernelY: 1, kernelX: 2, strideY: 1, strideX: 1 } });
    },
    [4],
  ],
  'ReverseSequence of parts': [
    (net) =>
      net.op('ReverseSequence', [floats(net, [1, 2, 3, 4, 5, 6], [2, 3]), net.ints([2, 3])], {
        ReverseSequenceParam: { seqDim: 1 },
      }),
    [2, 1, 3, 6, 5, 4],
  ],
  'Dropout and TrainableParam': [
    (net) => net.op('Dropout', [net.op('TrainableParam', [], { Blob: { dims: [2], float32s: [1, 2] } })]),
    [1, 2],
  ],
  Interp3D: [
    (net) =>
      net.op('Interp3D', [floats(net, [1, 2], [1, 1, 2, 1, 1])], {
        Interp: { resizeType: 1, outputDepth: 4, outputHeight: 1, outputWidth: 1 },
      }),
    [1, 1, 2, 2],
  ],
  'a TensorArray that grows': [
    (net) => {
      const [handle, flow] = net.opAll('TensorArray', [net.integers([0], [])], { TensorArray: {} }, { outputs: 2 });
      const written = net.op('TensorArrayWrite', [handle, net.integers([1], []), floats(net, [5, 6]), flow]);
      const rows = net.op('Range', [
        net.integers([0], []),
        net.op('TensorArraySize', [handle, written]),
        net.integers([1], []),
      ]);
      net.op('TensorArrayGather', [handle, rows, written]);
    },
    [0, 0, 5, 6],
  ],
};

test.each(Object.keys(stated))('%s', async (name) => {
  const [build, expected] = stated[name];
  expect(await valuesOf(build)).toEqual(expected);
});

test.each([
  ['RandomUniform', 3, 2 / Math.sqrt(12)],
  ['RandomNormal', 2, 4],
])('%s has the mean and the deviation asked for', async (type, mean, deviation) => {
  const values = await valuesOf((net) =>
    net.op(type, [net.integers([4000])], { RandomUniform: { seed: 1, low: 2, high: 4 } }),
  );
  const meanOf = (list: number[]) => list.reduce((a, b) => a + b) / list.length;
  expect(Math.abs(meanOf(values) - mean)).toBeLessThan(0.1 * deviation);
  expect(Math.sqrt(meanOf(values.map((value) => (value - mean) ** 2))) / deviation).toBeCloseTo(1, 1);
});

test.runIf(hasTestData)('every operator has a test', () => {
  const nets = [
    ...Object.values({ ...cases, ...transformerCases }),
    ...Object.values({ ...stated, ...rareCases }).map(([build]) => build),
  ].map(netOf);
  const written = nets.flatMap((net) => decode(net.file(), netSchema).ops.map(typeOf));
  const tested = new Set([...written, ...readConformanceCases('mnn').flatMap(({ ops }) => ops)]);
  expect(operatorNames.filter((name) => !tested.has(name) && !name.startsWith('Random'))).toEqual([]);
});
