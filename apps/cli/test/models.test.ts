import { readdirSync, readFileSync } from 'node:fs';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { TfliteWriter } from '@tensel/testing/tflite-writer';
import sharp from 'sharp';
import { beforeAll, describe, expect, test } from 'vitest';
import { addTextClassifier } from '../../../packages/onnx/test/classical-models.ts';
import { readNpy, writeNpy } from '../src/npy.ts';
import { createWorkspace, expectFailure } from './program.ts';

const { tensel, json, path, write } = createWorkspace();
const ODD_NAME = '</text><script>"&\x1b[31m';

function arithmeticModel() {
  const writer = new OnnxWriter();
  const inputs = ['a', 'b=c'].map((name) => writer.input(name, 'float32', [2]));
  writer.node('Add', inputs, {}, '../sum');
  writer.node('Div', inputs, {}, '../Sum');
  return writer.output('../sum').output('../Sum').bytes();
}

function convolutionModel() {
  const writer = new OnnxWriter();
  const x = writer.node('Neg', [writer.input('x', 'float32', ['n', 3, 'h', 'w'])], {}, 'negated');
  const weights = writer.weight(seededTensor(seededRandom(1), [8, 3, 3, 3]));
  writer.node('Relu', [writer.node('Conv', [x, weights], {}, 'features')], {}, 'y');
  return writer.output('y').bytes();
}

/** Two RMS norms, of which the second averages over the wrong axis. */
function normsModel() {
  const writer = new OnnxWriter();
  const norm = (x, axis, name) => {
    const meanSquare = writer.node('ReduceMean', [writer.node('Mul', [x, x])], { axes: [axis] });
    const root = writer.node('Sqrt', [writer.node('Add', [meanSquare, writer.floats([1e-5], [])])]);
    return writer.node('Div', [x, root], {}, name);
  };
  return writer.output(norm(norm(writer.input('x', 'float32', [2, 3]), -1, 'rows'), 0, 'columns')).bytes();
}

function unsupportedModel() {
  const writer = new OnnxWriter();
  const odd = writer.node('Frobnicate', [writer.input('x', 'float32', [1, 4])], {}, ODD_NAME);
  writer.node('acme.Polish', [writer.node('Relu', [odd])], {}, 'y');
  return writer.output('y', 'float32', [1, 4]).bytes();
}

beforeAll(async () => {
  write('arithmetic.onnx', arithmeticModel());
  write('conv.onnx', convolutionModel());
  write('unsupported.onnx', unsupportedModel());
  write('a.npy', writeNpy({ dtype: 'float32', shape: [2], data: Float32Array.of(1, 6) }));
  write('doubles.npy', writeNpy({ dtype: 'float64', shape: [2], data: Float64Array.of(0, 4) }));
  write('cut.npy', readFileSync(path('a.npy')).subarray(0, -1));
  await sharp({ create: { width: 5, height: 4, channels: 3, background: '#102040' } }).toFile(path('flat.png'));
});

describe('run', () => {
  const inputs = ['--input', 'a=a.npy', '--input', 'b=c=doubles.npy'];

  test("gives a classifier's labels as text", async () => {
    write('classifier.onnx', addTextClassifier(new OnnxWriter()).bytes());
    write('rows.npy', writeNpy({ dtype: 'float32', shape: [2, 1], data: Float32Array.of(1, -1) }));
    const args = ['run', 'classifier.onnx', '--input', 'rows.npy'];
    expect((await json(...args)).outputs).toEqual({
      label: { dtype: 'string', shape: [2], data: ['ja ✓', 'no'] },
      maps: { dtype: 'float32', shape: [2, 2], data: [0, 1, 0.75, 0.25], labels: ['no', 'ja ✓'] },
    });
    expect((await tensel(...args)).stdout).toMatch(/"ja ✓" "no"\n.* no=0 ja ✓=1 no=0.75 ja ✓=0.25\n/);
  });

  test('prints the outputs, and says what it converts', async () => {
    const { code, stdout, stderr } = await tensel('run', 'arithmetic.onnx', ...inputs, '--backend', 'reference');
    expect(code).toBe(0);
    expect(stdout).toMatch(/reference.*\n +\.\.\/sum +float32 +\[2\] +1 10\n.*Infinity 1\.5\n$/);
    expect(stderr).toBe('note: doubles.npy is converted from float64 to float32\n');
  });

  test('writes each output to a file of its own inside the folder', async () => {
    const { outputs } = await json('run', 'arithmetic.onnx', ...inputs, '-o', 'new/out');
    expect(readdirSync(path('new/out'))).toHaveLength(2);
    const values = Object.values(outputs).map(({ file }) => [...readNpy(readFileSync(path(file))).data]);
    expect(values).toEqual([
      [1, 10],
      [Infinity, 1.5],
    ]);
  });

  test('takes a picture, and gives an inner tensor', async () => {
    const encoding = ['--size', '1x2', '--bgr', '--mean', '0,16,32', '--scale', '1/16'];
    const { outputs } = await json('run', 'conv.onnx', '-i', 'flat.png', ...encoding, '--tensor', 'negated');
    expect(outputs).toEqual({ negated: { dtype: 'float32', shape: [1, 3, 2, 1], data: [-4, -4, -1, -1, 1, 1] } });
  });

  test.each([
    ['a file that is no model', 'flat.png', 1, /flat\.png.*no ONNX, MNN or TFLite model/],
    ['unknown operators', 'unsupported.onnx', 1, /Frobnicate.*acme\.Polish/],
    ['a missing input', 'arithmetic.onnx -i a=a.npy', 1, /"b=c" is missing/],
    ['an unknown input', 'conv.onnx -i z=a.npy', 1, /no input "z".*"x"/],
    ['a wrong shape', 'conv.onnx -i a.npy', 1, /shape \[2\].*\[\?, 3, \?, \?\]/],
    ['a damaged input', 'conv.onnx -i cut.npy', 1, /cut\.npy.*damaged/],
    ['an input without its name', 'arithmetic.onnx -i a.npy', 2, /NAME=/],
    ['an output over an input', 'conv.onnx -i a.npy -o ./a.npy', 2, /overwritten/],
    ['one file for two outputs', 'arithmetic.onnx -o both.npy', 2, /folder/],
  ])('refuses %s', async (_, args, code, message) => {
    expectFailure(await tensel('run', ...args.split(' ')), code, message);
  });

  test('prints a failure as JSON too', async () => {
    const { code, stdout } = await tensel('--json', 'run', 'unsupported.onnx');
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({ code: 'unsupported', missing: ['Frobnicate', 'acme.Polish'] });
  });
});

describe('inspect', () => {
  test('counts operators, parameters and arithmetic', async () => {
    const report = await json('inspect', 'conv.onnx', '--shape', '1x3x12x12');
    expect(report).toMatchObject({
      format: 'onnx',
      inputs: [{ name: 'x', dtype: 'float32', shape: [null, 3, null, null] }],
      operators: { Conv: 1, Neg: 1, Relu: 1 },
      parameters: 216,
      outputShapes: { y: [1, 8, 10, 10] },
      unsupported: [],
    });
    expect(report.flops / (2 * 216 * 100)).toBeCloseTo(1, 1);
  });

  test('says what was fused, and why a near match was not', async () => {
    write('norms.onnx', normsModel());
    const { stdout } = await tensel('inspect', 'norms.onnx');
    expect(stdout).toMatch(/Fused\n +1 +RMS norm\n\nNot fused\n +1 +RMS norm, as at "\/columns": .*last axis/);
  });

  test('describes and draws a model that cannot run, with its names as text', async () => {
    const { code, stdout } = await tensel('inspect', 'unsupported.onnx', '--svg', 'graph.svg');
    expect(code).toBe(0);
    expect(stdout).toMatch(/x +float32 +\[1, 4\].*1 +Relu.*Unsupported\n +Frobnicate\n +acme\.Polish\n$/s);
    const svg = readFileSync(path('graph.svg'), 'utf8');
    expect(svg).toContain('&#60;script&#62;');
    expect([/class="missing"/g, /<rect/g, /<polyline/g].map((pattern) => svg.match(pattern).length)).toEqual([2, 5, 4]);
    expect((await sharp(path('graph.svg')).metadata()).height).toBeGreaterThan(200);
  });

  test.runIf(hasTestData)('lists what an MNN file holds, subgraphs included', async () => {
    const { ops, inputs } = JSON.parse(readFileSync(testDataPath('zoo', 'silero-vad', 'case.json'), 'utf8'));
    const report = await json(
      'inspect',
      testDataPath('zoo', 'silero-vad', 'model.mnn'),
      '--shape',
      'input=1x288',
      '--shape',
      'state=2x1x128',
    );
    expect(report).toMatchObject({ shapes: { sr: [] }, outputShapes: { output: [1, 1] } });
    expect([...Object.keys(report.operators), 'Input'].sort()).toEqual(ops);
    expect(report.inputs.map(({ name }) => name).sort()).toEqual(inputs.map(({ name }) => name).sort());
  });

  test('refuses a missing file', async () => {
    expectFailure(await tensel('inspect', 'absent.mnn'), 1, /absent\.mnn/);
  });
});

describe('bench', () => {
  test('times the model and its nodes', async () => {
    const report = await json('bench', 'conv.onnx', '--runs', '3', '--threads', '1');
    expect(report).toMatchObject({ backend: 'cpu', runs: 3, shapes: { x: [1, 3, 224, 224] } });
    expect(report.milliseconds.fastest).toBeGreaterThan(0);
    expect(report.milliseconds.median).toBeGreaterThanOrEqual(report.milliseconds.fastest);
    expect(report.profile.flatMap(({ nodes }) => nodes)).toContain('/features');
    const { stdout } = await tensel('bench', 'conv.onnx', '-i', 'flat.png');
    expect(stdout).toMatch(/median.* ms.*GFLOP\/s.*Conv\S* +\/features/s);
  });

  test('refuses a shape that does not fit', async () => {
    expectFailure(await tensel('bench', 'conv.onnx', '--shape', 'x=1,4,8,8'), 1, /\[1, 4, 8, 8\]/);
  });
});

describe('check', () => {
  const args = ['check', 'conv.onnx', '--backend', 'cpu', '--shape', '1x3x16x16'];

  test('passes a backend that agrees', async () => {
    expect(await json(...args)).toMatchObject({ backend: 'cpu', nodes: 3, agrees: true, departure: null });
  });

  test('names the first node that departs', async () => {
    // Sums in float32 and in float64 differ in their last bits.
    const { code, stdout } = await tensel(...args, '--tolerance', '0');
    expect(code).toBe(1);
    expect(stdout).toMatch(/^cpu departs from reference first at node "\/features" \(Conv\).*\n +element \d+ is/);
  });
});

test('run, inspect and check take a quantised TFLite model', async () => {
  const writer = new TfliteWriter();
  const levels = { type: 'int8', scale: 0.5, zeroPoint: -128 };
  const image = writer.input({ name: 'image', shape: [1, 2, 2, 3], ...levels });
  writer.op('MEAN', [image, writer.integers([1, 2])], {}, { name: 'means', shape: [1, 3], ...levels });
  write('means.tflite', writer.bytes());
  const [ran, inspected, checked] = await Promise.all([
    json('run', 'means.tflite', '-i', 'flat.png'),
    tensel('inspect', 'means.tflite'),
    json('check', 'means.tflite', '--backend', 'cpu'),
  ]);
  expect(ran.outputs).toEqual({ means: { dtype: 'int8', shape: [1, 3], data: [-112, -96, -64] } });
  expect(inspected.stdout).toMatch(/TFLite.*means +int8 +\[1, 3\] +scale 0\.5, zero point -128\n.*1 +MEAN/s);
  expect(checked).toMatchObject({ nodes: 1, agrees: true });
});
