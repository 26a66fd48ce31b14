// For `require`. Under `module: node16`, CommonJS may take types from an ES module, but no values.
import type * as tensel from './dist/index.js' with { 'resolution-mode': 'import' };

export type * from './dist/index.js' with { 'resolution-mode': 'import' };

export declare const createGraph: typeof tensel.createGraph;
export declare const load: typeof tensel.load;
export declare const TenselError: typeof tensel.TenselError;
export type TenselError = tensel.TenselError;
