import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { libraries, type Package, root } from './workspace.ts';

export const entryOf = ({ folder }: Package): string => join(folder, 'src/index.ts');

export function sourcesOf({ folder }: Package): string[] {
  const names = readdirSync(join(folder, 'src'), { recursive: true, encoding: 'utf8' });
  return names.filter((name) => name.endsWith('.ts')).map((name) => join(folder, 'src', name));
}

/** The compiler's view of the libraries. */
export function libraryProgram(): ts.Program {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.base.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
  return ts.createProgram(libraries.flatMap(sourcesOf), options);
}
