import { join } from 'node:path';
import ts from 'typescript';
import { libraries, type Package, root } from './workspace.ts';

export const entryOf = ({ folder }: Package): string => join(folder, 'src/index.ts');

/** The compiler's view of the libraries' main entries. */
export function publicProgram(): ts.Program {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.base.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
  return ts.createProgram(libraries.map(entryOf), options);
}
