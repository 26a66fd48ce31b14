import { type MnnParameters, type MnnWriter, mnnTypeNumber } from '@tensel/testing/mnn-writer';
import { ADD, type Cases, GREATER, LESS, MUL, Net, SUB } from './case.ts';

const recurrent = (type: 'LSTM' | 'RNN', directions: number, hasStates: boolean) => (net: Net) => {
  const [gates, states] = type === 'LSTM' ? [8, 2] : [2, 1];
  const weights = [
    net.weights(directions, gates, 3),
    net.weights(directions, gates, 2),
    net.weights(directions, gates),
  ];
  const x = net.x([3, 2, 3]);
  const initial = hasStates ? Array.from({ length: states }, () => net.x([directions, 2, 2])) : [];
  net.opAll(type, [x, ...weights, ...initial], { LSTM: { outputCount: 2 } }, { outputs: 1 + states });
};

const gru = (RNNParam: NonNullable<MnnParameters['RNNParam']>, hasState: boolean) => (net: Net) => {
  const directions = RNNParam.isBidirectional ? 2 : 1;
  const shapes = [
    [5, 4],
    [1, 4],
    [5, 2],
    [1, 2],
    [1, 6],
  ];
  const weights = [...shapes, ...shapes].slice(0, 5 * directions).map((shape) => net.weights(...shape));
  const inputs = [net.x([3, 2, 3]), ...weights, ...(hasState ? [net.x([directions, 2, 2])] : [])];
  net.op('RNNSequenceGRU', inputs, { RNNParam: { numUnits: 2, ...RNNParam } });
};

const blob = (net: Net, length: number) => ({ dims: [length], float32s: net.values(length) });
const aliases = (...lists: string[][]) => lists.map((names) => ({ names }));
const scalarInput = (net: MnnWriter, name: string) => net.input(name, [], { dataType: 'int32' });

const branch = (condition: number) => (net: Net) => {
  const subgraphs = [ADD, SUB].map((code) => {
    const side = new Net();
    const [b, a] = ['b', 'a'].map((name) => side.input(name, [3]));
    const result = side.op('BinaryOp', [a, b], { BinaryOp: { opType: code } }, { outputs: [`result${code}`] });
    return side.subgraph(`side${code}`, [b, a], [side.op('TanH', [a]), result]);
  });
  net.frame = { subgraphs };
  const IfParam = {
    whenTrue: 'side0',
    whenFalse: 'side1',
    inputs: aliases([], ['a'], ['b']),
    outputs: aliases(['result0', 'result1']),
  };
  net.op('If', [net.ints([condition], []), net.x([3]), net.x([3])], { IfParam });
};

function countedLoop(net: Net): void {
  const body = new Net();
  const inputs = [scalarInput(body, 'iteration'), scalarInput(body, 'goOn'), body.input('value', [2])];
  const doubled = body.binary(ADD, 'value', 'value');
  const outputs = [body.binary(LESS, 'iteration', body.integers([2], [])), doubled, body.op('TanH', ['value'])];
  net.frame = { subgraphs: [body.subgraph('body', inputs, outputs)] };
  net.opAll(
    'While',
    [net.integers([9], []), net.integers([1], []), net.x([2])],
    { WhileParam: { body: 'body' } },
    { outputs: 2 },
  );
}

/** TensorFlow's way to map over rows: scatter them into an array, loop, and gather another. */
function conditionedLoop(net: Net): void {
  const TensorArray = { TensorArray: {} };
  const condition = new Net();
  const goOn = condition.binary(GREATER, condition.integers([3], []), scalarInput(condition, 'count'));
  const body = new Net();
  const inputs = [scalarInput(body, 'row'), body.input('source', [-1]), body.input('target', [-1])];
  const value = body.op('TanH', [body.op('TensorArrayRead', ['source', 'row', 'source'], TensorArray)]);
  const written = body.op('TensorArrayWrite', ['target', 'row', value, 'target'], TensorArray);
  const next = body.binary(ADD, 'row', body.integers([1], []));
  net.frame = {
    subgraphs: [condition.subgraph('condition', ['count'], [goOn]), body.subgraph('body', inputs, [written, next])],
  };

  const rows = net.integers([0, 1, 2]);
  const [source, target] = [0, 1].map(() =>
    net.opAll('TensorArray', [net.integers([3], [])], TensorArray, { outputs: 2 }),
  );
  const filled = net.op('TensorArrayScatter', [source[0], rows, net.x([3, 2]), source[1]], TensorArray);
  const WhileParam = {
    condition: 'condition',
    body: 'body',
    inputs: aliases(['count', 'row'], ['source'], ['target']),
    updates: aliases([next, 'count'], [next, 'row'], [written, 'target']),
    outputs: [written],
  };
  const flow = net.op('While', [net.integers([0], []), filled, target[1]], { WhileParam });
  const last = net.op('TensorArrayRead', [target[0], net.integers([2], []), flow], TensorArray);
  net.frame.outputNames = [last];
}

const sequence = (axis: number, newAxis: boolean) => (net: Net) => {
  const [handle, empty] = net.opAll('TensorArray', [net.integers([0], [])], { TensorArray: {} }, { outputs: 2 });
  const parts = net.op('TensorArraySplit', [handle, net.x([2, 4]), net.integers([2]), empty], {
    TensorArray: { axis: 1 },
  });
  const longer = net.op('TensorArrayInsert', [parts, net.integers([1], []), net.x([2, 2]), parts], { TensorArray: {} });
  net.op('TensorArrayConcat', [longer, longer], { TensorArray: { axis, newAxis } });
};

type Command = NonNullable<NonNullable<MnnParameters['LoopParam']>['commands']>[number];

function command(
  type: string,
  main: NonNullable<Command['op']>['main'],
  size: number[],
  operands: number[][],
  fuse = -1,
): Command {
  return {
    op: { type: mnnTypeNumber(type), main },
    size,
    fuse,
    indexes: operands.map(([tensor]) => tensor),
    steps: operands.map(([, step]) => step),
    views: operands.map(([, , offset, ...rest]) => ({ offset, stride: rest.slice(0, 3) })),
    iterIndexes: operands.map((operand) => operand[6] ?? -1),
  };
}

/** Each operand is its tensor, step, offset, three strides, and optionally the tensor of its iterations. */
function regionLoop(net: Net, inputs: string[], dims: number[], loop: MnnParameters['LoopParam']): void {
  const numbering = {
    tensorNumber: inputs.length + 1,
    inputIndexes: [...inputs.keys()],
    outputIndexes: [inputs.length],
  };
  net.op('While', inputs, { LoopParam: { ...numbering, descriptions: [{ blob: { dims } }], ...loop } });
}

const raster = (shape: number[], region: number[], count: number) => (net: Net) =>
  net.op(
    'Raster',
    Array.from({ length: count }, () => net.x([2, 3])),
    {
      Extra: {
        attributes: [
          { key: 'region', list: { i: region } },
          { key: 'shape', list: { i: shape } },
        ],
      },
    },
  );

export const sequenceCases: Cases = {
  LSTM: recurrent('LSTM', 1, false),
  'LSTM both ways from given states': recurrent('LSTM', 2, true),
  'RNN both ways': recurrent('RNN', 2, true),
  'LSTM from Caffe': (net) =>
    net.op('LSTM', [net.packed(2, 3, 1, 3)], {
      LSTM: { outputCount: 2, weightI: blob(net, 24), weightH: blob(net, 16), bias: blob(net, 16) },
    }),
  'LSTM with all weights in one blob': (net) =>
    net.op('LSTM', [net.packed(1, 3, 1, 3)], { LSTM: { outputCount: 2, weightI: blob(net, 56) } }),
  'RNNSequenceGRU to its last state': gru({}, false),
  'RNNSequenceGRU both ways': gru({ isBidirectional: true, keepAllOutputs: true, linearBeforeReset: true }, true),
  Stft: (net) => net.op('Stft', [net.x([1, 12, 1]), net.integers([3], []), net.weights(8)], { StftParam: {} }),

  'If true': branch(1),
  'If false': branch(0),
  'While from ONNX': countedLoop,
  'While from TensorFlow, with arrays': conditionedLoop,

  'a sequence, joined': sequence(1, false),
  'a sequence, stacked': sequence(2, true),

  'Raster as a transpose': raster([3, 2], [0, 0, 1, 3, 0, 0, 2, 1, 1, 3, 2], 1),
  'Raster with gaps': raster([3, 4], [5, 0, 0, -1, 1, 0, 0, 1, 1, 1, 4, 0, 0, 3, 1, 6, 0, 4, 1, 1, 2, 2], 2),
  'a region loop of products': (net) =>
    regionLoop(net, [net.x([2, 2, 3]), net.x([2, 2, 3]), net.x([2])], [2, 2, 2], {
      loopNumber: 2,
      commands: [
        command(
          'MatMul',
          { MatMul: { transposeB: true } },
          [2, 3, 2],
          [
            [3, 4, 0, 2, 0, 1],
            [0, 6, 0, 3, 1, 0],
            [1, 6, 0, 0, 1, 3],
            [2, 0, 0, 0, 0, 1],
          ],
        ),
      ],
    }),
  'a region loop that broadcasts': (net) =>
    regionLoop(net, [net.x([2, 3]), net.x([2])], [2, 3], {
      loopNumber: 1,
      commands: [
        command(
          'BinaryOp',
          { BinaryOp: { opType: MUL } },
          [1, 2, 3],
          [
            [2, 0, 0, 0, 3, 1],
            [0, 0, 0, 0, 3, 1],
            [1, 0, 0, 0, 1, 0],
          ],
        ),
      ],
    }),
  'a region loop that gathers': (net) =>
    regionLoop(net, [net.x([4, 2]), net.ints([3, 0, 3])], [3, 2], {
      loopNumber: 3,
      commands: [
        command(
          'UnaryOp',
          undefined,
          [1, 1, 2],
          [
            [2, 2, 0, 0, 0, 1],
            [0, 2, 0, 0, 0, 1, 1],
          ],
        ),
      ],
    }),
  'a region loop that scatters sums': (net) =>
    regionLoop(net, [net.x([3, 2]), net.ints([1, 0, 1]), net.x([2, 2])], [2, 2], {
      loopNumber: 3,
      parallel: false,
      initCommands: [
        command(
          'UnaryOp',
          undefined,
          [1, 1, 4],
          [
            [3, 0, 0, 0, 0, 1],
            [2, 0, 0, 0, 0, 1],
          ],
        ),
      ],
      commands: [
        command(
          'UnaryOp',
          undefined,
          [1, 1, 2],
          [
            [3, 2, 0, 0, 0, 1, 1],
            [0, 2, 0, 0, 0, 1],
          ],
          ADD,
        ),
      ],
    }),
  'a region loop whose iterations build on each other': (net) =>
    regionLoop(net, [net.x([4, 2])], [4, 2], {
      loopNumber: 3,
      parallel: false,
      initCommands: [
        command(
          'UnaryOp',
          undefined,
          [1, 1, 8],
          [
            [1, 0, 0, 0, 0, 1],
            [0, 0, 0, 0, 0, 1],
          ],
        ),
      ],
      commands: [
        command(
          'UnaryOp',
          undefined,
          [1, 1, 2],
          [
            [1, 2, 2, 0, 0, 1],
            [0, 2, 0, 0, 0, 1],
          ],
          MUL,
        ),
        command(
          'UnaryOp',
          { UnaryOp: { opType: 'TANH' } },
          [1, 1, 2],
          [
            [1, 2, 2, 0, 0, 1],
            [0, 2, 2, 0, 0, 1],
          ],
          SUB,
        ),
      ],
    }),
};
