// For Tensel's own packages. Nothing here is promised to stay.
import { translators } from './operators/table.ts';

export { BUILTIN_NAMES } from './builtins.ts';
export { outlineTflite } from './outline.ts';
export { TYPE_NAMES } from './types.ts';

/** The operators that the reader takes, under TFLite's names. */
export const operatorNames: readonly string[] = Object.keys(translators).sort();
