import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { compactWgsl, withoutLayout, withShortNames } from '../../../scripts/build/wgsl.ts';
import { libraryFor } from '../src/wgsl/library.ts';

test.each([
  ['for (var k = 0; k < depth; k += 4) {\n  sum++; // once\n}', 'for(var k=0;k<depth;k+=4){sum++;}'],
  ['a - -b + +c', 'a- -b+ +c'],
  ['a & &b / *c', 'a& &b/ *c'],
  ['let v: vec4<f32> = w;', 'let v:vec4<f32> =w;'],
  // What follows a piece may be a negative number, or a word.
  [' - ', '- '],
  ['return ', 'return '],
  ['\n   ', ' '],
])('no two tokens of %j run together', (code, compact) => {
  expect(withoutLayout(code)).toBe(compact);
});

test("a function's variables get letters that it does not use, and members and calls stay", () => {
  const code = '(t: f32, sign: vec2f) -> f32 { let fract = sign.x; return sign(t) * fract + modf(t).fract; }';
  expect(withShortNames(code)).toBe('(t: f32, e: vec2f) -> f32 { let s = e.x; return sign(t) * s + modf(t).fract; }');
  expect(withShortNames('let shared = 1;')).toBe('let shared = 1;');
});

test('the code between the strings stays', async () => {
  const source = ['f(a + b, `( $', '{x ? "1 + 2" : y} , 3 )`)'].join('');
  expect(await compactWgsl(source)).toBe(['f(a + b, `($', '{x ? "1+2" : y},3)`)'].join(''));
});

test('the tests run the compact shaders', () => {
  expect(libraryFor('isNaN(x)')).toContain('fn isNaN(x:f32)->bool{');
});

test('the built package imports Dawn in a way that bundlers do not follow', () => {
  const host = readFileSync(new URL('../dist/host/node.js', import.meta.url), 'utf8');
  expect(host).toMatch(/import\(\s*\/\* webpackIgnore: true \*\/\s*\/\* @vite-ignore \*\/\s*DAWN\s*\)/);
});
