// For Tensel's own packages. Nothing here is promised to stay.

export { FORMAT_NAMES, type Format } from './format.ts';
export { LOAD_OPTIONS, readGraph } from './load.ts';
export { outlineOf } from './outline.ts';
export { readBytes } from './source.ts';
