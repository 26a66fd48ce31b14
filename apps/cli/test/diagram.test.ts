import { MnnWriter } from '@tensel/testing/mnn-writer';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { TfliteWriter } from '@tensel/testing/tflite-writer';
import { outlineOf } from 'tensel/internal';
import { expect, test } from 'vitest';
import { drawDiagram } from '../src/models/diagram.ts';
import { cardsOf } from '../src/models/diagram-cards.ts';

const titlesOf = (cards) =>
  cards.map(({ title, bodies }) =>
    bodies.length > 0 ? [title, Object.fromEntries(bodies.map(({ name, cards }) => [name, titlesOf(cards)]))] : title,
  );

const titlesIn = async (bytes) => titlesOf(cardsOf(await outlineOf(bytes), []));

test('the branches of an ONNX If are drawn inside it, with the tensors that they take from outside', async () => {
  const [then_branch, else_branch] = ['Relu', 'Neg'].map((operator) => {
    const branch = new OnnxWriter();
    return branch.output(branch.node(operator, ['x'], {}, 'result'));
  });
  const writer = new OnnxWriter();
  writer.input('x', 'float32', [2]);
  writer.output(writer.node('If', [writer.input('flag', 'bool', [])], { then_branch, else_branch }, 'y'));
  const branches = { then_branch: ['x', 'Relu', 'result'], else_branch: ['x', 'Neg', 'result'] };
  expect(await titlesIn(writer.bytes())).toEqual(['x', 'flag', ['If', branches], 'y']);
  expect(drawDiagram(await outlineOf(writer.bytes()), ['Neg'])).toContain('class="missing" data-name="/result"');
});

test("so are MNN's, unless they have no end", async () => {
  const branch = (net, name) =>
    net.op('If', ['x'], { IfParam: { whenTrue: name, whenFalse: 'plain' } }, { outputs: ['y'] });
  const [plain, endless] = [new MnnWriter(), new MnnWriter()];
  const subgraphs = [
    plain.subgraph('plain', ['x'], [plain.op('ReLU', ['x'], { Relu: {} }, { outputs: ['y'] })]),
    endless.subgraph('endless', ['x'], [branch(endless, 'endless')]),
  ];
  const titlesWith = (name) => {
    const net = new MnnWriter();
    net.input('x', [1]);
    branch(net, name);
    return titlesIn(net.bytes({ subgraphs }));
  };
  expect(await titlesWith('plain')).toEqual(['x', ['If', { plain: ['x', 'ReLU', 'y'] }], 'y']);
  expect(await titlesWith('endless')).toEqual(['x', 'If', 'y']);
});

test("so are TFLite's", async () => {
  const writer = new TfliteWriter();
  const [whenTrue, whenFalse] = ['RELU', 'NEG'].map((type) =>
    writer.subgraph([{ name: 'in' }], (branch, x) => [branch.op(type, [x], {}, { name: 'out' })]),
  );
  const inputs = [writer.input({ name: 'flag', type: 'bool' }), writer.input({ name: 'x' })];
  writer.op('IF', inputs, { whenTrue, whenFalse }, { name: 'y' });
  const branches = { true: ['in', 'RELU', 'out'], false: ['in', 'NEG', 'out'] };
  expect(await titlesIn(writer.bytes())).toEqual(['flag', 'x', ['IF', branches], 'y']);
});

test('a long name wraps, and only a huge one loses its middle', () => {
  const labelOf = (name) => {
    const svg = drawDiagram(
      { inputs: [{ name, dtype: null, shape: null }], outputs: [], nodes: [], innerNodes: [] },
      [],
    );
    return [...svg.matchAll(/<tspan[^>]*>([^<]*)/g)].map(([, line]) => line);
  };
  expect(labelOf('/encoder/layer.11/attention/self/query/MatMul')).toEqual([
    '/encoder/layer.11/atten',
    'tion/self/query/MatMul',
  ]);
  expect(labelOf(`first${'-'.repeat(500)}last`).join('')).toMatch(/^first-{63}…-{63}last$/);
});
