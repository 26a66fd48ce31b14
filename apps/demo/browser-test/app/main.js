import { load } from 'tensel';

globalThis.models = [];

/** Runs a model on ones, and gives the first value of its output. The model stays, and so do its threads. */
globalThis.runModel = async (url, options) => {
  const model = await load(url, options);
  globalThis.models.push(model);
  const [{ name, shape }] = model.inputs;
  const data = new Float32Array(shape.reduce((product, size) => product * size)).fill(1);
  // A short first run may leave the other cores alone.
  await model.run({ [name]: { data, shape } });
  const [output] = Object.values(await model.run({ [name]: { data, shape } }));
  return { backend: model.backend, notes: model.notes.map(({ code }) => code), value: output.data[0] };
};
