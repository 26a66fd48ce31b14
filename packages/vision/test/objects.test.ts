import { Graph } from '@tensel/graph/internal';
import { backends } from '@tensel/testing/backends';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { colorDetector, SQUARES_SVG } from '@tensel/testing/vision-jobs';
import { createObjectDetector } from '@tensel/vision';
import { createGraph, load } from 'tensel';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fastBackend } from './backend.ts';

/** The planted models take 64x64 pixels, so a letterbox shows this at half its size, from row 16 to row 48. */
const picture = {
  data: Uint8Array.from({ length: 3 * 128 * 64 }, (_, at) => [255, 51, 0][at % 3]),
  width: 128,
  height: 64,
};
const CELLS = 64 + 16 + 4;

/** Rows of a table, of which those that are not given come from `rest`. */
function table(count, given, rest = () => Object.values(given)[0].map(() => 0)) {
  return Array.from({ length: count }, (_, row) => given[row] ?? rest(row));
}

const transposed = (rows) => rows[0].map((_, column) => rows.map((row) => row[column]));
const normalised = (rows) => rows.map((row) => row.map((value, column) => (column < 4 ? value / 64 : value)));
const shapeOf = (value) => (Array.isArray(value) ? [value.length, ...shapeOf(value[0])] : []);

/** A model whose outputs are nested lists, or what `finish` makes of each. */
function planted(outputs, { shape = [1, 3, 64, 64], dtype = 'float32', metadata, finish = (_graph, ref) => ref } = {}) {
  const graph = createGraph();
  const input = graph.input('images', dtype, shape);
  const entries = Object.entries(outputs).map(([name, values]) => {
    const data = Float32Array.from(values.flat(4));
    return [name, finish(graph, graph.constant({ dtype: 'float32', shape: shapeOf(values), data }), name, input)];
  });
  const built = graph.build(entries);
  return new Graph(built.inputs, built.outputs, built.nodes, { metadata });
}

const throughExp = (graph, ref) => graph.apply('exp', [graph.apply('log', [ref])]);

async function detect(model, options = {}, ofCall = {}) {
  await using detector = await createObjectDetector({ model, backend: 'reference', ...options });
  const { objects } = await detector.detect(picture, ofCall);
  return objects.map(({ label, confidence, box }) => [label, Math.round(100 * confidence), ...box[0], ...box[2]]);
}

/** The channels that the model is given at the top and in the middle of its first column. */
async function inputFor(model) {
  await using loaded = await load(model, { backend: 'reference' });
  const run = vi.spyOn(Object.getPrototypeOf(loaded), 'run');
  onTestFinished(() => run.mockRestore());
  await detect(model);
  const { data, shape } = run.mock.lastCall[0].images;
  const at = (pixel) =>
    [0, 1, 2].map((channel) => data[shape[1] === 3 ? channel * 64 * 64 + pixel : 3 * pixel + channel]);
  return [0, 32 * 64].map((pixel) => at(pixel).map((value) => Number(value.toFixed(2))));
}

/** Two objects of different classes in one place, a repeat of the first, one that is unsure, and one in the padding. */
const V8_OBJECTS = {
  3: [20, 30, 16, 8, 0.9, 0.1],
  9: [21, 30, 16, 8, 0.8, 0],
  70: [20, 30, 16, 8, 0.3, 0.6],
  75: [50, 40, 8, 8, 0.2, 0],
  80: [50, 6, 8, 8, 0.5, 0],
};
const V5_OBJECTS = Object.fromEntries(
  Object.entries(V8_OBJECTS).map(([at, row]) => [
    at,
    [...row.slice(0, 4), 0.9, ...row.slice(4).map((score) => score / 0.9)],
  ]),
);
const FOUND = [
  ['0', 90, 24, 20, 56, 36],
  ['1', 60, 24, 20, 56, 36],
];
const onGrid =
  (...scores) =>
  (row) => [8 * (row % 8) + 4, 8 * (row >> 3) + 4, 8, 8, ...scores];
const V8 = table(CELLS, V8_OBJECTS, onGrid(0, 0));
const V5 = table(3 * CELLS, V5_OBJECTS);
const LIST = table(10, [
  [12, 26, 28, 34, 0.9, 0],
  [12, 26, 28, 34, 0.6, 1],
  [40, 30, 50, 40, 0.2, 0],
]);
const V6 = table(CELLS, {}, (at) => V8[at].toSpliced(4, 0, 1));
/** In the cell (2, 1) of the finest grid, and in the cell (1, 0) of the next. */
const YOLOX = table(CELLS, {
  10: [0.5, 0.75, Math.log(2), 0, 0.9, 1, 0],
  65: [0.25, 0.875, 0, Math.log(0.5), 0.8, 0, 0.75],
});
const DECODED_YOLOX = table(CELLS, { 10: [20, 14, 16, 8, 0.9, 1, 0], 65: [20, 14, 16, 8, 0.8, 0, 0.75] });

describe('YOLO', () => {
  const ULTRALYTICS = [
    [0.45, 0.45, 0.45],
    [1, 0.2, 0],
  ];
  const MEGVII = [
    [0, 51, 255],
    [114, 114, 114],
  ];
  const last = { shape: [1, 64, 64, 3] };

  test.each([
    ['v8', planted({ output0: [transposed(V8)] }), ULTRALYTICS],
    ['v8 as TFLite has it', planted({ output0: [transposed(normalised(V8))] }, last), ULTRALYTICS],
    ['v8, transposed', planted({ output0: [V8] }), ULTRALYTICS],
    ['v8, transposed and normalised', planted({ output0: [normalised(V8)] }), ULTRALYTICS],
    ['v8 with grids of its own', planted({ output0: [transposed(V8.slice(0, 81))] }), ULTRALYTICS],
    ['v5', planted({ output0: [V5] }), ULTRALYTICS],
    ['v5 as TFLite has it', planted({ output0: [normalised(V5)] }, last), ULTRALYTICS],
    ['v5 beside a raw grid', planted({ grid: [[[[[1, 2]]]]], output: [V5] }), ULTRALYTICS],
    ['v6', planted({ outputs: [V6] }), ULTRALYTICS],
    ['v10', planted({ output0: [LIST] }), ULTRALYTICS],
    ['v10 as TFLite has it', planted({ output0: [normalised(LIST)] }, last), ULTRALYTICS],
    ['X', planted({ output: [YOLOX] }), MEGVII],
    ['X with its decoding', planted({ output: [DECODED_YOLOX] }, { finish: throughExp }), MEGVII],
  ])('%s is given its letterbox, decoded and suppressed', async (_, model, input) => {
    expect(await detect(model)).toEqual(FOUND);
    expect(await inputFor(model)).toEqual(input);
  });

  test('v5 with one class has six columns too, and is no list', async () => {
    expect(await detect(planted({ output0: [V5.map((row) => row.slice(0, 6))] }))).toEqual([FOUND[0]]);
  });

  test('minConfidence moves the threshold', async () => {
    const model = planted({ output0: [transposed(V8)] });
    expect(await detect(model, {}, { minConfidence: 0.7 })).toEqual([FOUND[0]]);
    expect(await detect(model, {}, { minConfidence: 0.1 })).toEqual([...FOUND, ['0', 20, 92, 40, 108, 56]]);
    expect(await detect(planted({ output0: [LIST] }), {}, { minConfidence: 0 })).toHaveLength(3);
  });

  test('a model of any size is run at the size in its metadata', async () => {
    const model = planted(
      { output0: [transposed(V8)] },
      { shape: [null, 3, null, null], metadata: { imgsz: '[64, 64]' } },
    );
    expect(await detect(model)).toEqual(FOUND);
  });

  test.each([
    ['int8', 1 / 100, -20],
    ['uint8', 1 / 200, 30],
    ['float16', 0, 0],
  ])('%s at the edges stands for real values', async (dtype, scale, zeroPoint) => {
    // The object's score is the green of the picture's middle, 0.2, and 0.5 more.
    const finish = (graph, ref, _name, input) => {
      const isFloat = dtype === 'float16';
      const real = isFloat
        ? graph.apply('cast', [input], { to: 'float32' })
        : graph.apply('dequantize', [
            input,
            graph.constant({ dtype: 'float32', shape: [], data: Float32Array.of(scale) }),
            zeroPoint,
          ]);
      const green = graph.apply('slice', [graph.apply('reshape', [real, [-1]]), [4096 + 2048], [4096 + 2049]]);
      const score = graph.apply('mul', [
        graph.apply('cast', [graph.apply('equal', [ref, 0.5])], { to: 'float32' }),
        green,
      ]);
      const sum = graph.apply('add', [ref, score]);
      if (isFloat) return graph.apply('cast', [sum], { to: dtype });
      return graph.apply('transpose', [graph.apply('quantize', [sum, 1 / 160, zeroPoint], { dtype }), [0, 1, 2]]);
    };
    const rows = table(CELLS, { 3: [0.25, 0.4375, 0.25, 0.125, 0.5] });
    expect(await detect(planted({ output0: [transposed(rows)] }, { dtype, finish }))).toEqual([
      ['0', 70, 16, 16, 48, 32],
    ]);
  });

  test.each(backends)('an ONNX file finds its squares on %s', async (backend) => {
    await using detector = await createObjectDetector({ model: colorDetector(), backend });
    const { objects } = await detector.detect(Buffer.from(SQUARES_SVG));
    expect(objects).toEqual([
      {
        label: 'red',
        confidence: expect.closeTo(1, 3),
        box: [
          [32, 0],
          [64, 0],
          [64, 32],
          [32, 32],
        ],
      },
      {
        label: 'blue',
        confidence: expect.closeTo(0.8, 3),
        box: [
          [96, 32],
          [128, 32],
          [128, 64],
          [96, 64],
        ],
      },
    ]);
    expect(detector.notes).toEqual([]);
  });
});

/** Top, left, bottom, right. The third is past the count. */
const BOXES = [
  [0.25, 0.125, 0.5, 0.75],
  [0, 0, 1, 1],
  [0, 0, 1, 1],
];
const X_FIRST = BOXES.map(([top, left, bottom, right]) => [left, top, right, bottom]);
const [scores, count] = [[[0.9, 0.4, 0.8]], [2]];
const TFLITE = { boxes: [BOXES], a: [[1, 0, 0]], b: scores, count };
const TENSORFLOW = {
  detection_anchor_indices: [[7, 8, 9]],
  'detection_boxes:0': [BOXES],
  'detection_classes:0': [[2, 1, 1]],
  'detection_scores:0': scores,
  'num_detections:0': count,
};

describe('SSD', () => {
  const last = { shape: [1, 64, 64, 3] };
  const priors = {
    scores: [
      [
        [0.05, 0.05, 0.9],
        [0.1, 0.1, 0.8],
        [0.9, 0.05, 0.05],
      ],
    ],
    boxes: [[X_FIRST[0], X_FIRST[0], X_FIRST[1]]],
  };
  const finish = (graph, ref, name) =>
    name === 'boxes' ? throughExp(graph, ref) : graph.apply('softmax', [graph.apply('log', [ref])], { axis: 2 });

  test.each([
    ['TFLite', planted(TFLITE, last), [1, -0.6, -1]],
    ['TFLite from TensorFlow 2', planted({ a: scores, boxes: [BOXES], count, b: [[1, 0, 0]] }, last), [1, -0.6, -1]],
    ['TensorFlow', planted(TENSORFLOW, { ...last, dtype: 'uint8' }), [255, 51, 0]],
    ['torchvision', planted({ a: [X_FIRST[0].map((side) => 64 * side)], b: [0.9], c: [2] }), [1, 0.2, 0]],
    ['MLPerf', planted({ bboxes: [X_FIRST.slice(0, 2)], labels: [[2, 1]], scores: [[0.9, 0.4]] }), [2.25, -1.14, -1.8]],
    ['pytorch-ssd', planted(priors, { finish }), [1, -0.59, -0.99]],
  ])('from %s is given the stretched picture, and labels with or without the background', async (_, model, input) => {
    for (const first of [[], ['???'], ['BACKGROUND']]) {
      expect(await detect(model, { labels: [...first, 'cat', 'dog'] })).toEqual([['dog', 90, 16, 16, 96, 32]]);
    }
    expect(await inputFor(model)).toEqual([input, input]);
  });

  test.runIf(hasTestData)('a quantised TFLite file finds the astronaut, by the labels that it carries', async () => {
    const model = testDataPath('tflite', 'ssd-mobilenet-uint8', 'model.tflite');
    await using detector = await createObjectDetector({ model, backend: fastBackend });
    const { objects } = await detector.detect(testDataPath('zoo', 'images', 'astronaut.jpg'));
    const person = objects.find(({ label }) => label === 'person');
    expect([...person.box[0], ...person.box[2]]).toEqual([10, 10, 385, 505].map((side) => expect.closeTo(side, -1.7)));
  });
});

describe('labels', () => {
  const labelsOf = async (...parameters) => (await detect(...parameters)).map(([label]) => label);
  const v8 = (metadata) => planted({ output0: [transposed(V8)] }, { metadata });

  test.each([
    ["Python's dictionary", { names: String.raw`{0: "it's {a}", 1: 'k\xe4se \'\U0001f9c0\''}` }],
    ["Python's list", { names: `["it's {a}", "käse '🧀'"]` }],
    [
      'JSON in MNN or TFLite',
      {
        bizCode: String.raw`{"task": "detect", "names": {"0": "it's {a}", "1": "k\u00e4se '\ud83e\uddc0'"}, "a": "b"}`,
      },
    ],
    ['Python in TFLite', { 'meta.txt': `{'stride': 32, 'names': {0: "it's {a}", 1: "käse '🧀'"}}` }],
    ['a file in TFLite', { 'labelmap.txt': "it's {a}\nkäse '🧀'\n" }],
  ])('come from the metadata as %s', async (_, metadata) => {
    expect(await labelsOf(v8(metadata))).toEqual(["it's {a}", "käse '🧀'"]);
  });

  test.each([
    ['lines', '10 km/h\n20 km/h'],
    ['lines as Windows saves them', '\ufeff10 km/h \r\n20 km/h\r\n\r\n'],
    ['numbered lines', '0  10 km/h\n1  20 km/h\n'],
    ['JSON', '["10 km/h", "20 km/h"]'],
    ["a data set's YAML", 'path: signs\nnames:\n  1: 20 km/h\n  0: 10 km/h\n'],
  ])('come from a file of %s, in place of the metadata', async (_, text) => {
    expect(await labelsOf(v8({ names: "['a', 'b']" }), { labels: Buffer.from(text) })).toEqual(['10 km/h', '20 km/h']);
  });

  test("numbered lines go by an SSD's own numbers", async () => {
    expect(await labelsOf(planted(TENSORFLOW), { labels: Buffer.from('0 cat\n2 dog\n') })).toEqual(['dog']);
  });

  test('are numbers if nothing names them, and a note says so', async () => {
    await using detector = await createObjectDetector({ model: v8(), backend: 'reference' });
    expect(detector.notes.map(({ code }) => code)).toEqual(['no-labels']);
  });

  test.each([
    ['one too many', v8(), ['background', 'a', 'b'], /name 3 classes, but the model has 2/],
    ['one too many for YOLOX', planted({ output: [YOLOX] }), ['background', 'a', 'b'], /name 3 classes/],
    ['too few for v10', planted({ output0: [LIST] }, { metadata: { names: "['a', 'b']" } }), ['a'], /name 1 classes/],
    ['numbers', v8(), [1, 2], /labels: it is no list of names/],
    ['an empty file', v8(), Buffer.from('\n'), /labels: it is empty/],
    ['Latin-1', v8(), Buffer.from('käse\nbrot', 'latin1'), /labels: it is not UTF-8/],
    ['a label map', v8(), Buffer.from("item {\n  id: 1\n  name: 'a'\n}"), /label maps/],
  ])('are refused: %s', async (_, model, labels, message) => {
    await expect(detect(model, { labels })).rejects.toMatchObject({
      code: 'invalid-input',
      message: expect.stringMatching(message),
    });
  });
});

describe('a model of another kind is refused when the detector is made', () => {
  const widened = (...more) => [transposed(V8.map((row) => [...row, ...more]))];
  const misshapen = (graph, _ref, _name, input) => graph.apply('reshape', [input, [1, 7]]);

  test.each([
    ['a classifier', planted({ logits: [[1, 2, 3]] }), /it gives "logits" \[1, 3\]/],
    ['a recogniser of text', planted({ signs: [table(12, [Array(40).fill(0.025)])] }), /\[1, 12, 40\]/],
    [
      'boxes apart from scores',
      planted({ scores: [table(CELLS, [Array(9).fill(0.1)])], boxes: [table(CELLS, BOXES)] }),
      /"boxes"/,
    ],
    ['boxes without classes', planted({ output0: [V5.map((row) => row.slice(0, 5))] }), /\[1, 252, 5\]/],
    ['poses, by their values', planted({ output0: widened(30, 40, 0.5) }), /\[1, 9, 84\]/],
    ['turned boxes, by their task', planted({ output0: widened(0.5) }, { metadata: { task: 'obb' } }), /task "obb"/],
    ['RT-DETR', planted({ output0: [LIST] }, { metadata: { description: 'Ultralytics rt-detr-l model' } }), /RT-DETR/],
    ['BlazeFace', planted({ a: [table(896, [Array(16).fill(0)])], b: [table(896, [[0]])] }), /finding faces/],
    [
      'one that needs another size',
      planted({ y: [0] }, { shape: [1, 3, 8, null], finish: misshapen }),
      /not run on 640x8/,
    ],
  ])('%s', async (_, model, message) => {
    const attempt = createObjectDetector({ model, backend: 'reference' });
    await expect(attempt).rejects.toThrow(/^this is no YOLO or SSD detector/);
    await expect(attempt).rejects.toMatchObject({ code: 'invalid-model', message: expect.stringMatching(message) });
  });

  test('and so is none', async () => {
    await expect(createObjectDetector({})).rejects.toMatchObject({ code: 'invalid-input' });
  });
});
