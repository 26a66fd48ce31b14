import { expect, test } from 'vitest';
import { Mutex } from '../src/internal.ts';

test('an abort ends a wait at once, and what comes after it still waits for what came before', async () => {
  const mutex = new Mutex();
  const events = [];
  const controller = new AbortController();
  let finish = () => {};
  const gate = new Promise((resolve) => {
    finish = resolve;
  });
  const first = mutex.runExclusive(() => gate.then(() => events.push('first')));
  const second = mutex.runExclusive(async () => events.push('second'), controller.signal);
  const third = mutex.runExclusive(async () => events.push('third'));
  controller.abort('enough');
  await expect(second).rejects.toBe('enough');
  await new Promise(setImmediate);
  expect(events).toEqual([]);
  finish();
  await Promise.all([first, third]);
  expect(events).toEqual(['first', 'third']);
});

test('work that fails does not hold up the next', async () => {
  const mutex = new Mutex();
  const failing = mutex.runExclusive(() => Promise.reject(new Error('broken')));
  expect(await mutex.runExclusive(async () => 2)).toBe(2);
  await expect(failing).rejects.toThrow('broken');
});
