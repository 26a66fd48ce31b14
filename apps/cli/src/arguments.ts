// Parsers for the values of options.
import type { Size } from '@tensel/sampler';
import { InvalidArgumentError } from 'commander';
import type { BackendOptions } from 'tensel';

/** Wrong usage that only shows once a command has begun. */
export class UsageError extends Error {}

export interface CommonOptions extends Pick<BackendOptions, 'backend' | 'target' | 'threads'> {
  json?: boolean;
}

/** The flags that are options of `load` and the jobs, which give a note about any other. */
export function backendOptionsOf({ backend, target, threads }: CommonOptions): BackendOptions {
  return { backend, target, threads };
}

/** What `name=value` says. The name may be left out. */
export interface Assignment<Value> {
  name: string | undefined;
  value: Value;
}

function refuse(expectation: string): never {
  throw new InvalidArgumentError(`Expected ${expectation}.`);
}

export function parseCount(text: string): number {
  return /^[1-9]\d{0,11}$/.test(text) ? Number(text) : refuse('a whole number from 1 up');
}

/** Also a fraction, such as `1/255`. */
function parseNumber(text: string): number {
  const parts = text.split('/').map((part) => (part.trim() === '' ? Number.NaN : Number(part)));
  const value = parts[0] / (parts[1] ?? 1);
  return parts.length <= 2 && Number.isFinite(value) ? value : refuse('a number');
}

export function parseShare(text: string): number {
  const value = parseNumber(text);
  return value >= 0 && value <= 1 ? value : refuse('a number from 0 to 1');
}

export function parsePerChannel(text: string): number | number[] {
  return text.includes(',') ? text.split(',').map(parseNumber) : parseNumber(text);
}

export function parseSize(text: string): Size {
  const sides = text.split('x');
  return sides.length === 2 ? [parseCount(sides[0]), parseCount(sides[1])] : refuse('WIDTHxHEIGHT');
}

/** Pages count from 1. A range without an end has `Infinity`. */
export type PageRange = [first: number, last: number];

export function parsePages(text: string): PageRange[] {
  const expectation = 'pages from 1 up, such as 2 or 1-3,7,10-';
  return text.split(',').map((part) => {
    const [, first, last = first] = /^([1-9]\d*)(?:-(\d*))?$/.exec(part.trim()) ?? refuse(expectation);
    const range: PageRange = [Number(first), Number(last || Infinity)];
    return range[0] <= range[1] ? range : refuse(expectation);
  });
}

export function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function collectShape(text: string, earlier: Assignment<number[]>[] = []): Assignment<number[]>[] {
  const [, name, sizes] = /^(?:(.+)=)?(\d+(?:[x,]\d+)*)$/s.exec(text) ?? refuse('sizes such as input=1x3x224x224');
  return [...earlier, { name, value: sizes.split(/[x,]/).map(Number) }];
}
