// For Tensel's own packages. Nothing here is promised to stay.
import { translators } from './operators/table.ts';

export { outlineMnn } from './outline.ts';
export { typeNames } from './types.ts';

/** The operators that the reader takes, under MNN's names. */
export const operatorNames: readonly string[] = ['Input', ...Object.keys(translators)].sort();
