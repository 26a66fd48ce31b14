import { expect, test } from 'vitest';
import { call, literal, operand, remember, substitute } from '../src/internal.ts';

test('equal expressions are one object, but the two zeros stay apart', () => {
  expect(call('add', operand(0, 'f32'), 1)).toBe(call('add', operand(0, 'f32'), 1));
  expect([literal(0, 'f32').value, literal(-0, 'f32').value]).toEqual([0, -0]);
  expect([literal(1.5, 'i32').value, literal(1.5, 'f32').value]).toEqual([1, 1.5]);
});

test('a list of keys is not taken for a longer one', () => {
  expect([remember([test, 1], () => 'short'), remember([test, 1, undefined], () => 'long')]).toEqual(['short', 'long']);
});

test('old results are let go, and expressions from before still work', () => {
  const sum = call('add', operand(0, 'f32'), operand(1, 'f32'));
  const first = remember([expect], () => ({}));
  for (let value = 0; value < 40_000; value++) literal(value, 'f64');
  expect(remember([expect], () => ({}))).not.toBe(first);
  expect(substitute(sum, [literal(2, 'f32'), operand(0, 'f32')])).toEqual(call('add', 2, operand(0, 'f32')));
});
