import { load } from 'tensel';
import { expect, test } from 'vitest';
import { addModel } from './models.ts';

const unknown = (name) => ({
  code: 'unknown-option',
  message: expect.stringMatching(`^load ignores the unknown option "${name}"; it takes backend, threads, `),
});

test.each(['auto', 'cpu', 'reference'])('each unknown option of load gets a note on %s', async (backend) => {
  await using model = await load(addModel(), { backend, thread: 1, Outputs: ['absent'], constructor: null });
  expect(model.notes).toEqual([unknown('thread'), unknown('Outputs'), unknown('constructor')]);
  expect(model.outputs).toHaveLength(1);
});

test('the options that load has get no note, nor does a name without a value', async () => {
  await using model = await load(addModel(), {
    backend: 'cpu',
    threads: 1,
    memoryLimit: 2 ** 20,
    device: null,
    precision: 'float32',
    outputs: ['y'],
    externalData: {},
    onProgress() {},
    signal: new AbortController().signal,
    verbose: undefined,
  });
  expect(model.notes).toEqual([]);
});
