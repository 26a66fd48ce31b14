// Writes `build/short-names.json`: the members that the build renames, since no minifier can know that it may.
// With `--check` it writes nothing, and fails if one of them is no longer safe to rename.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { describeExports } from './declarations.ts';
import { entryOf, publicProgram } from './program.ts';
import { libraries, packages, root } from './workspace.ts';

const TABLE = join(root, 'scripts/build/short-names.json');
const LETTERS = [...'tesnraoiclupfhdmgywbvMOkqEBCUHKZASILRNPDFGJQTVWXY'];

const wordsOf = (text: string): string[] => text.match(/\w+/g) ?? [];

function filesIn(folder: string, pattern: RegExp): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
}

/** The members of classes and types, every mention of a property, and every string. */
function namesIn(files: string[]): { members: Set<string>; properties: string[]; strings: string[] } {
  const found = { members: new Set<string>(), properties: [] as string[], strings: [] as string[] };
  const visit = (node: ts.Node): void => {
    if (ts.isStringLiteral(node) || ts.isTemplateLiteralToken(node)) found.strings.push(node.text);
    // An enum is compiled to keys that are strings.
    if (ts.isEnumMember(node)) found.strings.push(node.name.getText());
    if (ts.isTypeElement(node) || ts.isClassElement(node) || (ts.isParameter(node) && node.modifiers)) {
      if (node.name) found.members.add(node.name.getText());
    } else if (ts.isObjectLiteralElement(node) || ts.isPropertyAccessExpression(node)) {
      if (node.name) found.properties.push(node.name.getText());
    } else if (ts.isBindingElement(node) && ts.isObjectBindingPattern(node.parent)) {
      found.properties.push((node.propertyName ?? node.name).getText());
    }
    if (!ts.isImportDeclaration(node) && !ts.isExportDeclaration(node)) node.forEachChild(visit);
  };
  for (const file of files) visit(ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest, true));
  return found;
}

const sourcesOf = ({ folder }: { folder: string }): string[] => filesIn(join(folder, 'src'), /\.ts$/);
const program = publicProgram();
const own = namesIn(libraries.flatMap(sourcesOf));
const others = namesIn(packages.filter((each) => !libraries.includes(each)).flatMap(sourcesOf));
const platform = namesIn([
  ...filesIn(dirname(ts.getDefaultLibFilePath({})), /^lib\.(es|dom).*\.d\.ts$/),
  ...filesIn(join(root, 'node_modules/@webgpu/types/dist'), /\.d\.ts$/),
  ...filesIn(join(root, 'node_modules/@types/node'), /^[\w/]+\.d\.ts$/),
  ...filesIn(join(root, 'node_modules/sharp/lib'), /\.d\.ts$/),
]);

// This goes by the name alone: one use that has to stay keeps all the others.
const kept = new Set([
  ...libraries
    .flatMap((library) => describeExports(program, entryOf(library), join(root, 'packages')))
    .flatMap(wordsOf),
  ...platform.members,
  ...others.properties,
  ...others.strings,
  // A string may be a key, or code for a worker or a shader.
  ...own.strings.flatMap(wordsOf),
]);
const isFree = (name: string): boolean => !kept.has(name) && !own.members.has(name) && !own.properties.includes(name);

if (process.argv.includes('--check')) {
  const table: Record<string, string> = JSON.parse(readFileSync(TABLE, 'utf8'));
  const unsafe = Object.keys(table).filter((name) => kept.has(name) || own.properties.includes(table[name]));
  if (unsafe.length > 0) {
    console.error(`The build must not rename ${unsafe.join(', ')}: run \`npm run short-names\`.`);
    process.exitCode = 1;
  }
} else {
  const usesOf = (name: string): number => own.properties.filter((property) => property === name).length;
  const long = [...own.members].filter((name) => /^[a-z]\w{3,}$/.test(name) && !kept.has(name) && usesOf(name) > 0);
  const short = ['', ...LETTERS].flatMap((last) => LETTERS.map((first) => first + last)).filter(isFree);
  const pairs = long.sort((a, b) => usesOf(b) - usesOf(a)).map((name, rank) => [name, short[rank]]);
  writeFileSync(TABLE, `${JSON.stringify(Object.fromEntries(pairs.sort()), null, 2)}\n`);
}
