import { type Cases, FLOAT, INT32, INT64, INTEGER, type Net } from './net.ts';

const counting = (net: Net, shape: number[]) =>
  net.x(
    shape,
    {},
    Array.from({ length: shape.reduce((a, b) => a * b) }, (_, index) => index),
  );

export const shapeCases: Cases = {
  views(net) {
    const x = counting(net, [2, 1, 3]);
    net.op('RESHAPE', [x, net.integers([-1, 2])]);
    net.op('RESHAPE', [x], { shape: [3, 2] });
    net.op('RESHAPE', [net.x([1])], { shape: [0] });
    net.op('SQUEEZE', [x]);
    net.op('EXPAND_DIMS', [x, net.integers([-1], [])]);
    net.op('TRANSPOSE', [x, net.integers([2, 0, 1])]);
    net.op('TILE', [x, net.integers([1, 2, 1])]);
    net.op('BROADCAST_TO', [x, net.integers([2, 2, 3])]);
    net.op('REVERSE_V2', [x, net.integers([2])]);
    net.op('REVERSE_SEQUENCE', [x, net.indices([2, 3])], { timeAxis: 2, batchAxis: 0 });
  },
  slices(net) {
    const x = counting(net, [3, 4]);
    const slice = (bounds: number[][], masks = {}) =>
      net.op('STRIDED_SLICE', [x, ...bounds.map((list) => net.integers(list))], masks);
    slice(
      [
        [1, 9],
        [9, 0],
        [1, 2],
      ],
      { beginMask: 2, endMask: 2 },
    );
    slice([[-1], [0], [1]], { shrinkMask: 1 });
    slice(
      [
        [2, 3],
        [0, 0],
        [-1, -2],
      ],
      { endMask: 1 },
    );
    slice(
      [
        [0, 0, 1],
        [0, 0, 2],
        [1, 1, 1],
      ],
      { newAxisMask: 1, ellipsisMask: 2, shrinkMask: 4 },
    );
    slice(
      [
        [1, 1],
        [1, 2],
        [1, 1],
      ],
      { isEndRelative: true },
    );
    net.op('STRIDED_SLICE', [x, net.indices([1]), net.indices([2]), net.integers([1])], { shrinkMask: 1 });
    net.op('SLICE', [x, net.integers([1, 2]), net.integers([-1, 1])]);
    net.op('SLICE', [x, net.indices([2, 1]), net.integers([1, -1])]);
    net.opWithAll('SPLIT', [net.integers([-1], []), x], { count: 2 }, [FLOAT, FLOAT]);
    net.opWithAll('SPLIT_V', [x, net.integers([-1, 1]), net.integers([0], [])], { count: 2 }, [FLOAT, FLOAT]);
    net.opWithAll('UNPACK', [x], { count: 3, axis: -2 }, [FLOAT, FLOAT, FLOAT]);
  },
  'joins and padding'(net) {
    const [x, y] = [counting(net, [2, 3]), net.x([2, 3])];
    const amounts = net.integers([1, 0, 0, 2], [2, 2]);
    net.op('CONCATENATION', [x, y], { axis: -1 });
    net.op('PACK', [x, y], { count: 2, axis: -1 });
    net.op('PAD', [x, amounts]);
    net.op('PADV2', [counting(net, [1, 1, 2, 1]), net.integers([0, 0, 1, 0, 0, 1, 0, 1], [4, 2]), net.floats([9], [])]);
    for (const mode of [0, 1]) net.op('MIRROR_PAD', [x, amounts], { mode });
  },
  sizes(net) {
    const x = net.x([2, 3], { shape: [null, 3] });
    const shape = net.op('SHAPE', [x], { type: INT32 }, INTEGER);
    net.op('SHAPE', [x], { type: INT64 }, { type: 'int64' });
    net.op('RANK', [x], {}, INTEGER);
    net.op('FILL', [shape, net.floats([1.5], [])], {}, FLOAT);
    net.op('BROADCAST_ARGS', [shape, net.integers([4, 1, 1])]);
    const rows = net.op('STRIDED_SLICE', [shape, ...[0, 1, 1].map((bound) => net.integers([bound]))], {
      shrinkMask: 1,
    });
    net.op('RANGE', [net.integers([7], []), rows, net.integers([-2], [])]);
    net.op('RESHAPE', [x, net.op('PACK', [net.integers([-1], []), rows], { count: 2 })]);
  },
  gathers(net) {
    const x = counting(net, [2, 2, 3]);
    const indices = net.indices([2, 0, 1, 1], [2, 2]);
    net.op('GATHER', [x, indices], { axis: -1 });
    net.op('GATHER', [x, indices], { axis: 2, batchAxes: 1 });
    net.op('GATHER_ND', [x, net.indices([1, 0, 0, 1], [2, 2])]);
    for (const axis of [0, -1])
      net.op(
        'ONE_HOT',
        [net.indices([2, -1, 0]), net.integers([3], []), net.floats([5], []), net.floats([1], [])],
        { axis },
        FLOAT,
      );
    net.op('WHERE', [net.x([2, 2], {}, [0, 3, -1, 0])], {}, { type: 'int64' });
    net.opWithAll('UNIQUE', [net.indices([3, 1, 3, 2, 1])], { type: INT32 }, [INTEGER, INTEGER]);
  },
  scatters(net) {
    const x = counting(net, [3, 2]);
    net.op('SCATTER_ND', [net.indices([2, 0, 2], [3, 1]), x, net.integers([4, 2])], {}, FLOAT);
    net.op(
      'SPARSE_TO_DENSE',
      [net.indices([0, 1, 1, 2], [2, 2]), net.integers([2, 3]), net.floats([4, 5]), net.floats([1], [])],
      {},
      FLOAT,
    );
    net.op(
      'SPARSE_TO_DENSE',
      [net.indices([1, 3]), net.integers([4]), net.floats([4, 6]), net.floats([0], [])],
      {},
      FLOAT,
    );
    net.op('DYNAMIC_UPDATE_SLICE', [x, net.x([2, 1]), net.indices([5, -1])]);
    net.op('MATRIX_DIAG', [x]);
    net.op('MATRIX_SET_DIAG', [x, net.x([2])]);
    net.op('SEGMENT_SUM', [x, net.indices([0, 1, 1])]);
    const segments = [net.indices([2, -1, 2]), net.integers([3], [])];
    for (const kind of ['MAX', 'MIN', 'PROD', 'SUM']) net.op(`UNSORTED_SEGMENT_${kind}`, [x, ...segments]);
  },
};
