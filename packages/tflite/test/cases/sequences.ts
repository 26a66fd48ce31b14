import { BOOL, type Cases, FLOAT, INTEGER, type Net, RELU, TANH } from './net.ts';

const [FEATURES, CELLS] = [3, 2];
const state = (net: Net, ...shape: number[]) => net.tensor({ shape, isVariable: true });

/** Those of one direction, without a projection. */
export function lstmParameters(net: Net, { hasInputGate = true, hasPeepholes = false } = {}): number[] {
  const gates = (count: number, ...shape: number[]) =>
    Array.from({ length: count }, (_, gate) => (gate > 0 || hasInputGate ? net.weights(shape) : -1));
  const peepholes = hasPeepholes ? gates(3, CELLS) : [-1, -1, -1];
  return [...gates(4, CELLS, FEATURES), ...gates(4, CELLS, CELLS), ...peepholes, ...gates(4, CELLS), -1, -1];
}

export const lstmState = (net: Net) => [state(net, 2, CELLS), state(net, 2, CELLS)];
const rnnInputs = (net: Net) => [
  net.weights([CELLS, FEATURES]),
  net.weights([CELLS, CELLS]),
  net.weights([CELLS]),
  state(net, 2, CELLS),
];

const COUNTER = { ...INTEGER, shape: [] };
const PAIR = { shape: [2] };

export const controlCases: Cases = {
  branches(net) {
    const x = net.x([2]);
    const [whenTrue, whenFalse] = ['NEG', 'SQUARE'].map((type) =>
      net.subgraph([PAIR], (side, given) => [side.op(type, [given])]),
    );
    for (const truth of [0, 1]) net.op('IF', [net.x([1], BOOL, [truth]), x], { whenTrue, whenFalse }, FLOAT);
    net.op('STABLEHLO_COMPOSITE', [x], { name: 'square', subgraph: whenFalse, attributes: [0] });
  },
  loops(net) {
    for (const count of [0, 3]) {
      const specs = [COUNTER, PAIR, PAIR];
      const condition = net.subgraph(specs, (test, left) => [
        test.op('GREATER', [left, test.integers([0], [])], {}, BOOL),
      ]);
      const body = net.subgraph(specs, (turn, left, x, factor) => [
        turn.op('SUB', [left, turn.integers([1], [])]),
        turn.op('MUL', [x, factor]),
        factor,
      ]);
      net.opWithAll('WHILE', [net.indices([count], []), net.x([2]), net.floats([2, -0.5])], { condition, body }, specs);
    }
  },
  'a loop that fills a list'(net) {
    const specs = [COUNTER, { shape: [3, 2] }, { shape: [1, 2] }];
    const condition = net.subgraph(specs, (test, index) => [
      test.op('LESS', [index, test.integers([3], [])], {}, BOOL),
    ]);
    const body = net.subgraph(specs, (turn, index, list, item) => {
      const next = turn.op('ADD', [index, turn.integers([1], [])]);
      const vector = (first: number, rest: number) =>
        turn.op('CONCATENATION', [turn.op('RESHAPE', [first, turn.integers([1])]), turn.integers([rest])]);
      const head = turn.op('SLICE', [list, turn.integers([0, 0]), vector(index, -1)]);
      const tail = turn.op('SLICE', [list, vector(next, 0), turn.integers([-1, -1])]);
      return [next, turn.op('CONCATENATION', [head, item, tail]), turn.op('ADD', [item, item])];
    });
    net.opWithAll('WHILE', [net.indices([1], []), net.x([3, 2]), net.x([1, 2])], { condition, body }, specs);
  },
};

/** Their expected values are those of two runs in a row. */
export const statefulCases: Cases = {
  LSTMs(net) {
    const layer = (type: string, shape: number[], options, parts = {}) =>
      net.op(type, [net.x(shape), ...lstmParameters(net, parts), ...lstmState(net), -1, -1, -1, -1], {
        activation: TANH,
        ...options,
      });
    layer('UNIDIRECTIONAL_SEQUENCE_LSTM', [2, 3, FEATURES], { cellClip: 0.5 });
    layer(
      'UNIDIRECTIONAL_SEQUENCE_LSTM',
      [3, 2, FEATURES],
      { isTimeMajor: true },
      { hasInputGate: false, hasPeepholes: true },
    );
    layer('LSTM', [2, FEATURES], { activation: RELU }, { hasPeepholes: true });
    const both = [...lstmParameters(net), ...lstmParameters(net), ...lstmState(net), ...lstmState(net)];
    const options = { activation: TANH, mergesOutputs: true };
    net.op('BIDIRECTIONAL_SEQUENCE_LSTM', [net.x([3, 2, FEATURES]), ...both, ...new Array(9).fill(-1)], options);
  },
  'plain recurrent layers'(net) {
    const x = net.x([2, 3, FEATURES]);
    net.op('RNN', [net.x([2, FEATURES]), ...rnnInputs(net)]);
    net.op('UNIDIRECTIONAL_SEQUENCE_RNN', [x, ...rnnInputs(net)], { activation: TANH });
    const inputs = [x, ...rnnInputs(net), ...rnnInputs(net), -1, -1, -1];
    net.opWithAll('BIDIRECTIONAL_SEQUENCE_RNN', inputs, { activation: RELU }, [FLOAT, FLOAT]);
    const weights = [net.weights([4, FEATURES]), net.weights([4, 3]), net.weights([2])];
    net.op('SVDF', [net.x([2, FEATURES]), ...weights, state(net, 2, 12)], { rank: 2 });
  },
  variables(net) {
    const handle = (within, name: string) => within.op('VAR_HANDLE', [], { container: '', name }, { type: 'resource' });
    const subgraph = net.subgraph([], (setup) => {
      setup.opWithAll('ASSIGN_VARIABLE', [handle(setup, 'total'), setup.floats([10, 20])], {}, []);
      setup.opWithAll('ASSIGN_VARIABLE', [handle(setup, 'factor'), setup.floats([2, 3])], {}, []);
      return [];
    });
    net.opWithAll('CALL_ONCE', [], { subgraph }, []);
    const read = (name: string) => net.op('READ_VARIABLE', [handle(net, name)], {}, PAIR);
    net.opWithAll('ASSIGN_VARIABLE', [handle(net, 'total'), net.op('ADD', [read('total'), net.x([2])])], {}, []);
    net.op('MUL', [read('total'), read('factor')]);
  },
};
