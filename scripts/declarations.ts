// A module's exports as text, without comments or bodies, so that only a change of interface changes it.
import { dirname, resolve, sep } from 'node:path';
import ts from 'typescript';

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });
const FORMAT = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;

const isInternal = (node: ts.Node): boolean => ts.getJSDocTags(node).some(({ tagName }) => tagName.text === 'internal');
const print = (node: ts.Node): string => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
const block = (head: string, lines: string[]): string =>
  [`${head} {`, ...lines, '}'].join('\n    ').replace(/ +}$/, '}');

class Report {
  /** The exports, and then the package's own types that they mention. */
  readonly symbols = new Set<ts.Symbol>();

  constructor(
    readonly checker: ts.TypeChecker,
    readonly folder: string,
  ) {}

  resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  isOwn({ declarations: [first] = [] }: ts.Symbol): boolean {
    return first !== undefined && resolve(first.getSourceFile().fileName).startsWith(this.folder + sep);
  }

  describe(symbol: ts.Symbol): string {
    const [node] = symbol.declarations ?? [];
    if (isInternal(node)) return `type ${symbol.name} = internal;`;
    if (ts.isClassDeclaration(node)) return this.#describeClass(symbol.name, node);
    if (ts.isTypeAliasDeclaration(node)) {
      const type = this.checker.getTypeAtLocation(node);
      if (type.isUnion() && type.types.every((member) => member.isStringLiteral())) {
        const names = type.types.map((member) => `\n    | ${this.checker.typeToString(member)}`);
        return `type ${symbol.name} =${names.sort().join('')};`;
      }
    }
    if (ts.isTypeAliasDeclaration(node) || ts.isInterfaceDeclaration(node)) {
      this.#follow(node);
      return print(node).replace(/^export /, '');
    }
    const type = this.checker.getTypeOfSymbol(symbol);
    const signatures = this.#signatures(`function ${symbol.name}`, type.getCallSignatures());
    if (signatures.length > 0) return signatures.join('\n');
    const lines = type.getProperties().flatMap((property) => this.#describeMember(property));
    return block(`const ${symbol.name}:`, lines.sort());
  }

  #describeClass(name: string, node: ts.ClassDeclaration): string {
    const symbol = this.checker.getSymbolAtLocation(node.name ?? node) as ts.Symbol;
    const constructors = this.checker.getTypeOfSymbol(symbol).getConstructSignatures();
    const members = this.checker
      .getTypeAtLocation(node)
      .getProperties()
      .filter((member) => member.declarations?.[0].getSourceFile() === node.getSourceFile())
      .filter((member) => !member.name.startsWith('#'))
      .flatMap((member) => this.#describeMember(member));
    const head = ['class', name, ...(node.heritageClauses ?? []).map((clause) => clause.getText())].join(' ');
    return block(head, [...this.#signatures('constructor', constructors), ...members]);
  }

  #describeMember(member: ts.Symbol): string[] {
    const [node] = member.declarations ?? [];
    if (node && isInternal(node)) return [];
    const name = this.checker.symbolToString(member);
    const type = this.checker.getTypeOfSymbol(member);
    if (member.flags & ts.SymbolFlags.Method) return this.#signatures(name, type.getCallSignatures());
    this.#mentionParts(type);
    if (node && (ts.isPropertyDeclaration(node) || ts.isParameter(node)) && node.type) this.#follow(node.type);
    const prefix = node && ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Readonly ? 'readonly ' : '';
    return [`${prefix}${name}: ${this.checker.typeToString(type, undefined, FORMAT)};`];
  }

  #signatures(name: string, signatures: readonly ts.Signature[]): string[] {
    const nodes = signatures.map((signature) => signature.getDeclaration()).filter((node) => node && !isInternal(node));
    return nodes.map(({ typeParameters, parameters, type }) => {
      for (const node of [...(typeParameters ?? []), ...parameters.map((each) => each.type), type]) this.#follow(node);
      const generics = typeParameters ? `<${typeParameters.map(print).join(', ')}>` : '';
      const list = parameters.map((parameter) => this.#describeParameter(parameter)).join(', ');
      return `${name}${generics}(${list})${type ? `: ${print(type)}` : ''};`.replace(/\s+/g, ' ');
    });
  }

  #describeParameter(node: ts.ParameterDeclaration): string {
    const name = ts.isIdentifier(node.name) ? node.name.text : 'options';
    const type = node.type ? print(node.type) : this.checker.typeToString(this.checker.getTypeAtLocation(node));
    return `${node.dotDotDotToken ? '...' : ''}${name}${node.questionToken || node.initializer ? '?' : ''}: ${type}`;
  }

  /** For a type that is inferred, and so has no node to follow. */
  #mentionParts(type: ts.Type): void {
    for (const part of type.aliasTypeArguments ?? (type.isIntersection() ? type.types : [])) {
      const symbol = part.aliasSymbol ?? part.getSymbol();
      this.#mention(symbol);
      if (symbol?.flags === ts.SymbolFlags.TypeLiteral) this.#follow(symbol.declarations?.[0]);
      this.#mentionParts(part);
    }
  }

  #follow(node: ts.Node | undefined): void {
    if (node && ts.isIdentifier(node)) this.#mention(this.checker.getSymbolAtLocation(node));
    node?.forEachChild((child) => this.#follow(child));
  }

  #mention(found: ts.Symbol | undefined): void {
    const { Class, Interface, TypeAlias, BlockScopedVariable } = ts.SymbolFlags;
    const symbol = found && this.resolve(found);
    if (symbol && symbol.flags & (Class | Interface | TypeAlias | BlockScopedVariable) && this.isOwn(symbol)) {
      this.symbols.add(symbol);
    }
  }
}

/** Types are spelt out if they are declared within `folder`. */
export function describeExports(program: ts.Program, entry: string, folder = dirname(entry)): string[] {
  const checker = program.getTypeChecker();
  const report = new Report(checker, folder);
  const module = checker.getSymbolAtLocation(program.getSourceFile(entry) as ts.SourceFile) as ts.Symbol;
  const exported = checker.getExportsOfModule(module).map((symbol) => report.resolve(symbol));
  for (const symbol of exported) report.symbols.add(symbol);

  const entries: [key: string, text: string][] = [];
  // The set grows while it is walked.
  for (const symbol of report.symbols) {
    if (!exported.includes(symbol)) entries.push([`2 ${symbol.name}`, report.describe(symbol)]);
    else
      entries.push([
        `1 ${symbol.name}`,
        `export ${report.describe(symbol).replaceAll('\nfunction', '\nexport function')}`,
      ]);
  }
  return entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, text]) => text);
}
