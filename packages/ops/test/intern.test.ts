import { expect, test } from 'vitest';
import { call, literal, operand, substitute } from '../src/internal.ts';

test('equal expressions are one object, but the two zeros stay apart', () => {
  expect(call('add', operand(0, 'f32'), 1)).toBe(call('add', operand(0, 'f32'), 1));
  expect([literal(0, 'f32').value, literal(-0, 'f32').value]).toEqual([0, -0]);
  expect([literal(1.5, 'i32').value, literal(1.5, 'f32').value]).toEqual([1, 1.5]);
});

test('an expression is the same object however it was built', () => {
  const sum = call('add', operand(0, 'f32'), operand(1, 'f32'));
  expect(substitute(sum, [literal(2, 'f32'), operand(0, 'f32')])).toBe(call('add', 2, operand(0, 'f32')));
});
