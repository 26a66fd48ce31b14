import { binaryOperationOf } from '@tensel/ops/internal';
import { operatorKinds } from '@tensel/testing/mnn-parameters';
import type { MnnParameters } from '@tensel/testing/mnn-writer';
import { ADD, type Cases, MUL, type Net } from './case.ts';

type Kind<Name extends 'UnaryOp' | 'Eltwise' | 'ReductionParam', Key extends string> =
  NonNullable<MnnParameters[Name]> extends { [K in Key]?: infer Value } ? Value : never;

const floats = (net: Net, values: number[]) => net.given([values.length], new Float32Array(values));
const POSITIVE = [0.01, 0.5, 1, 2.5, 40];
const UNIT = [-0.9999, -0.6, 1e-3, 0.3, 0.97];
const DOMAINS: Record<string, number[]> = {
  ...Object.fromEntries(['SQRT', 'RSQRT', 'LOG', 'LOG1P'].map((kind) => [kind, POSITIVE])),
  ...Object.fromEntries(['ASIN', 'ACOS', 'ATANH', 'ERFINV'].map((kind) => [kind, UNIT])),
  ACOSH: [1, 1.5, 40],
};

const unaryCases = operatorKinds.UnaryOp.map((kind) => [
  `UnaryOp ${kind}`,
  (net: Net) =>
    net.op('UnaryOp', [floats(net, DOMAINS[kind] ?? [-2.5, -0.5, 0.25, 0.5, 1.5, 3.25])], {
      UnaryOp: { opType: kind as Kind<'UnaryOp', 'opType'> },
    }),
]);

// MNN's CPU backend has no kernel for the kinds that are left out.
const FLOAT_CODES = [0, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 22];
const INTEGER_CODES = [0, 2, 7, 8, 10, 13, 15, 19, 21, 23, 24, 25, 26, 27, 28];

const binaryCases = [
  ...FLOAT_CODES.map((code) => [
    `BinaryOp ${binaryOperationOf(code)} of floats`,
    (net: Net) => net.binary(code, floats(net, [-7, 7.5, 2, -1.5, 0]), floats(net, [2, -2, 2, 4, 3])),
  ]),
  ...INTEGER_CODES.map((code) => [
    `BinaryOp ${binaryOperationOf(code)} of integers`,
    (net: Net) => net.binary(code, net.ints([-7, 7, 2, 0, 100]), net.ints([2, 3, 2, 5, 7])),
  ]),
];

const eltwiseCases = operatorKinds.Eltwise.map((kind) => [
  `Eltwise ${kind}`,
  (net: Net) =>
    net.op('Eltwise', [net.x([4]), net.x([4]), net.x([4])], { Eltwise: { type: kind as Kind<'Eltwise', 'type'> } }),
]);

const reduce = (ReductionParam: MnnParameters['ReductionParam']) => (net: Net) =>
  net.op('Reduction', [net.x([2, 3, 2])], { ReductionParam });
const reduceTruths = (operation: 'ANY' | 'ALL') => (net: Net) =>
  net.op('Reduction', [net.ints([0, 0, 1, 0, 1, 1], [3, 2])], { ReductionParam: { operation, dim: [1] } });
const argMax = (ArgMax: MnnParameters['ArgMax'], shape: number[]) => (net: Net) =>
  net.op('ArgMax', [net.packed(...shape)], { ArgMax });

export const elementwiseCases: Cases = {
  ...Object.fromEntries([...unaryCases, ...binaryCases, ...eltwiseCases]),
  'BinaryOp MUL_SILU': (net) => net.binary(29, net.x([5]), net.x([5])),
  'BinaryOp with a ReLU': (net) =>
    net.op('BinaryOp', [net.x([2, 1]), net.x([3])], { BinaryOp: { opType: ADD, activationType: 1 } }),
  'BinaryOp takes the tag of the higher rank': (net) =>
    net.convert(net.binary(MUL, net.floats([2], [], 'NHWC'), net.packed(1, 2, 1, 3)), 'NHWC'),
  'Cast to bool and back': (net) =>
    net.op('Cast', [net.op('Cast', [floats(net, [0, 0.5, -2])], { CastParam: { to: 'bool' } })], {
      CastParam: { to: 'float' },
    }),
  'Cast to int64 and uint8': (net) =>
    ['int64' as const, 'uint8' as const].map((to) =>
      net.op('Cast', [floats(net, [0.9, 200.5])], { CastParam: { to } }),
    ),
  'PReLU of a matrix': (net) => net.op('PReLU', [net.packed(3, 2)], { PRelu: { slopeCount: 2, slope: [0.1, -2] } }),
  'PReLU with one slope': (net) =>
    net.op('PReLU', [net.packed(1, 3, 2, 1)], { PRelu: { slopeCount: 1, slope: [0.1] } }),
  'ReLU6 without parameters': (net) => net.op('ReLU6', [floats(net, [-1, 3, 7])]),
  SpatialProduct: (net) => net.op('SpatialProduct', [net.packed(1, 2, 2, 2), net.packed(1, 1, 2, 2)]),
  TanH: (net) => net.op('TanH', [floats(net, [-1000, 0.5, 1000])]),
  Threshold: (net) => net.op('Threshold', [floats(net, [0.2, 0.5, 0.7])], { ELU: { alpha: 0.5 } }),

  'Reduction SUM of everything': reduce({}),
  'Reduction MEAN': reduce({ operation: 'MEAN', dim: [0, -1], keepDims: true }),
  'Reduction MAXIMUM': reduce({ operation: 'MAXIMUM', dim: [1] }),
  'Reduction MINIMUM': reduce({ operation: 'MINIMUM', dim: [0] }),
  'Reduction PROD': reduce({ operation: 'PROD', dim: [2] }),
  'Reduction ANY': reduceTruths('ANY'),
  'Reduction ALL': reduceTruths('ALL'),
  'ArgMax of the last long axis': argMax({ topK: 2, outMaxVal: 1 }, [1, 5, 1, 1]),
  'ArgMax of rows': argMax({ topK: 1 }, [1, 2, 2, 3]),
  'ArgMax of packed channels': argMax({ topK: 1, axis: 1 }, [1, 3, 1, 1]),
  CumProd: (net) => net.op('CumProd', [net.x([2, 3])], { Axis: { axis: -1 } }),
  'CumSum backwards': (net) => net.op('CumSum', [net.x([2, 3]), net.integers([1], [])], { CumSum: { reverse: true } }),
  'TopKV2 along a given axis': (net) =>
    net.opAll('TopKV2', [net.x([4, 2]), net.integers([2], []), net.integers([0], [])], undefined, { outputs: 2 }),
};
