const { load, TenselError } = require('tensel');

test.each(['x64', 'wasm'])('a model runs on %s, with two threads', async (target) => {
  const { input, shape, expected } = require('./settings.json');
  const model = await load('model.onnx', { backend: 'cpu', target, threads: 2 });
  const data = new Float32Array(shape.reduce((a, b) => a * b)).map((_, at) => Math.sin(at));
  const [output] = Object.values(await model.run({ [input]: { shape, data } }));
  await model.dispose();
  expect([[...output.data], model.notes]).toEqual([expected.map((value) => expect.closeTo(value, 3)), []]);
});

test('a failure is a TenselError', () => expect(load('absent.onnx')).rejects.toBeInstanceOf(TenselError));
