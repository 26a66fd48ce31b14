// Which members of the libraries the build may rename. It goes by name: one use that has to stay keeps all the others.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { describeExports } from './declarations.ts';
import { entryOf, libraryProgram, sourcesOf } from './program.ts';
import { libraries, packages, root } from './workspace.ts';

const program = libraryProgram();
const checker = program.getTypeChecker();

const wordsOf = (text: string): string[] => text.match(/\w+/g) ?? [];
const isText = (node: ts.Node): node is ts.LiteralLikeNode =>
  ts.isStringLiteral(node) || ts.isTemplateLiteralToken(node);

function nodesIn(files: readonly ts.SourceFile[]): ts.Node[] {
  const nodes: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    nodes.push(node);
    if (!ts.isImportDeclaration(node) && !ts.isExportDeclaration(node)) node.forEachChild(visit);
  };
  files.forEach(visit);
  return nodes;
}

/** The member of a class or type that a node declares. */
function declaredBy(node: ts.Node): string[] {
  const isMember = ts.isTypeElement(node) || ts.isClassElement(node) || (ts.isParameter(node) && node.modifiers);
  return isMember && node.name ? [node.name.getText()] : [];
}

/** The property that a node reads or gives. */
function mentionedBy(node: ts.Node): string[] {
  if (ts.isBindingElement(node) && ts.isObjectBindingPattern(node.parent)) {
    return [(node.propertyName ?? node.name).getText()];
  }
  return (ts.isObjectLiteralElement(node) || ts.isPropertyAccessExpression(node)) && node.name
    ? [node.name.getText()]
    : [];
}

const isOwn = (symbol: ts.Symbol): boolean =>
  symbol.declarations?.every((node) => !node.getSourceFile().isDeclarationFile) ?? false;

/** Whether a mention may be of something that the libraries do not declare, or of a key that is data. */
function isForeign(node: ts.Node): boolean {
  const [name] = mentionedBy(node);
  if (!name) return false;
  const type =
    ts.isObjectLiteralExpression(node.parent) && !ts.isPropertyAccessExpression(node)
      ? checker.getContextualType(node.parent)
      : checker.getTypeAtLocation(ts.isPropertyAccessExpression(node) ? node.expression : node.parent);
  if (!type) return false;
  const choices = type.isUnion() ? type.types : [type];
  const symbols = choices.flatMap((choice) => checker.getApparentType(choice).getProperty(name) ?? []);
  if (ts.isObjectLiteralElement(node) && symbols.length === 0) return choices.some((each) => each.getStringIndexType());
  return symbols.length === 0 || !symbols.every(isOwn);
}

/** Whether the platform may read a member from an object that no type ties to it. */
function isReadUnseen(node: ts.Node): boolean {
  const { fileName } = node.getSourceFile();
  const isOptions = ts.isInterfaceDeclaration(node.parent) && /(Init|Options|Descriptor)$/.test(node.parent.name.text);
  return /lib\.es|@webgpu/.test(fileName) || (isOptions && fileName.includes('lib.dom'));
}

/** The keys of a table that is read by a computed key, which may come from a file. */
function keysOf({ expression }: ts.ElementAccessExpression): string[] {
  const table = checker.getTypeAtLocation(expression).getNonNullableType();
  return table.getProperties().map(({ name }) => name);
}

function isMessage(node: ts.LiteralLikeNode): boolean {
  const isFailure = (outer: ts.Node): boolean =>
    ts.isCallOrNewExpression(outer) && /Error$|^invalid|^unsupported$/.test(outer.expression.getText());
  return node.text.includes(' ') && ts.findAncestor(node, isFailure) !== undefined;
}

const parse = (path: string): ts.SourceFile =>
  ts.createSourceFile(path, readFileSync(path, 'utf8'), ts.ScriptTarget.Latest, true);
const own = nodesIn(libraries.flatMap(sourcesOf).map((path) => program.getSourceFile(path) as ts.SourceFile));
const others = nodesIn(
  packages
    .filter((each) => !libraries.includes(each))
    .flatMap(sourcesOf)
    .map(parse),
);
const platform = nodesIn(program.getSourceFiles().filter((file) => file.isDeclarationFile));

export const members = new Set(own.flatMap(declaredBy));
export const mentions = own.flatMap(mentionedBy);

export const kept = new Set([
  ...libraries
    .flatMap((library) => describeExports(program, entryOf(library), join(root, 'packages')))
    .flatMap(wordsOf),
  ...own.filter(isForeign).flatMap(mentionedBy),
  ...own.filter(ts.isElementAccessExpression).flatMap(keysOf),
  // Only hosts pass options to Node and to other packages.
  ...own.filter((node) => node.getSourceFile().fileName.includes('/src/host/')).flatMap(mentionedBy),
  // A cast may describe an object of the platform's.
  ...own.filter((node) => ts.isTypeElement(node) && ts.findAncestor(node, ts.isAsExpression)).flatMap(declaredBy),
  ...platform.filter((node) => ts.isTypeElement(node) && isReadUnseen(node)).flatMap(declaredBy),
  // A string may be a key, or code for a worker or a shader. An enum's keys become strings.
  ...own.filter(isText).flatMap((node) => (isMessage(node) ? [] : wordsOf(node.text))),
  ...own.filter(ts.isEnumMember).map(({ name }) => name.getText()),
  ...others.flatMap((node) => (isText(node) ? [node.text] : mentionedBy(node))),
]);
