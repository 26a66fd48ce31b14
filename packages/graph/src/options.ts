// What is done with the options of every call. Plain JavaScript has no compiler to catch a wrong type or a misspelt name.

import type { Note } from '@tensel/ir/internal';
import { invalidInput, quote } from '@tensel/ops/internal';

/** The names of a call's options, as the keys of an object, so that the compiler reports one that is left out. */
export type OptionNames<Options> = { readonly [Name in keyof Options]-?: true };

/** Checks what the options of every call have in common: a signal, and callbacks. */
export function checkOptions(options: { signal?: AbortSignal }): void {
  if (typeof options !== 'object' || !options) invalidInput(`the options must be an object, not ${String(options)}`);
  for (const [name, value] of Object.entries(options)) {
    const isCallback = /^(onProgress|onProfile|readExternal)$/.test(name);
    if (isCallback && value != null && typeof value !== 'function') invalidInput(`\`${name}\` must be a function`);
  }
  const { signal } = options;
  if (signal != null && typeof signal.throwIfAborted !== 'function') invalidInput('`signal` must be an AbortSignal');
  signal?.throwIfAborted();
}

/** A note for each option that `call` does not have. It is no error, since programs may pass on a wider object. */
export function unknownOptionNotes(call: string, options: object, known: Readonly<Record<string, true>>): Note[] {
  const unknown = Object.entries(options).filter(([name, value]) => value !== undefined && !Object.hasOwn(known, name));
  return unknown.map(([name]) => ({
    code: 'unknown-option',
    message: `${call} ignores the unknown option ${quote(name)}; it takes ${Object.keys(known).join(', ')}`,
  }));
}

/** The part of a call's options that it passes on to another call, which would give notes about the rest. */
export function pickOptions<Options extends object>(options: NoInfer<Options>, names: OptionNames<Options>): Options {
  const keys = Object.keys(names) as (keyof Options)[];
  return Object.fromEntries(keys.map((name) => [name, options[name]])) as Options;
}
