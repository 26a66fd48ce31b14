import { BOOL, type Cases, FLOAT, INTEGER, RELU, RELU_N1_TO_1, RELU6 } from './net.ts';

const each = (types: string, add: (type: string) => unknown) => types.split(' ').map(add);

export const elementwiseCases: Cases = {
  'functions of one float'(net) {
    const x = net.x([7], {}, [-7, -2.5, -0.5, 0, 0.25, 1.5, 6.5]);
    const positive = net.x([3], {}, [0.25, 1, 9]);
    each('ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1', (type) =>
      net.op(type, [x]),
    );
    each('ROUND SIGN SIN SQUARE TANH ZEROS_LIKE', (type) => net.op(type, [x]));
    each('LOG RSQRT SQRT', (type) => net.op(type, [positive]));
    net.op('GELU', [x], { isApproximate: true });
    net.op('LEAKY_RELU', [x], { alpha: 0.3 });
    net.op('FAKE_QUANT', [x], { min: -1.1, max: 2, bits: 3 });
    net.op('BUCKETIZE', [x], { boundaries: [-2.5, 0, 1] }, INTEGER);
    net.op('CAST', [x], {}, INTEGER);
    net.op('CAST', [x], {}, BOOL);
  },
  'functions of two floats'(net) {
    const [a, b] = [net.x([2, 3], {}, [-3, 2, 5.5, 1, -2, 7]), net.x([3], {}, [2, -2, 1.5])];
    each('ADD DIV FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM MUL POW PRELU SQUARED_DIFFERENCE SUB', (type) =>
      net.op(type, [a, b]),
    );
    each('EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL', (type) => net.op(type, [a, b], {}, BOOL));
    net.op('ADD', [a, b], { activation: RELU });
    net.op('MUL', [a, b], { activation: RELU6 });
    net.op('SUB', [a, b], { activation: RELU_N1_TO_1 });
    net.op('ATAN2', [a, net.x([2, 3])]);
    net.op('ADD_N', [a, a, net.x([2, 3])]);
  },
  'integers and truth values'(net) {
    const [a, b] = [net.indices([-7, 7, -7, 7, 0]), net.indices([2, -2, -3, 3, 1])];
    each('BITWISE_XOR DIV FLOOR_DIV FLOOR_MOD MUL', (type) => net.op(type, [a, b]));
    net.op('RIGHT_SHIFT', [a, net.integers([1])]);
    net.op('CAST', [a], {}, { type: 'uint8' });
    const [p, q] = [net.x([2], BOOL, [1, 0]), net.x([2, 1], BOOL, [1, 0])];
    each('LOGICAL_AND LOGICAL_OR', (type) => net.op(type, [p, q]));
    net.op('LOGICAL_NOT', [p]);
    const sides = [net.x([2, 2]), net.x([2, 2])];
    each('SELECT SELECT_V2', (type) => net.op(type, [p, ...sides], {}, FLOAT));
  },
};
