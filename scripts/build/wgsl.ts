// Minifiers leave strings alone, so the build takes the layout out of the WGSL in them.
import type { Node } from 'typescript';

/** The files whose strings are shader code. A message in one of them must do without punctuation. */
export const WGSL_FILES = /backend-webgpu.src.(kernels|wgsl|images.(levels|to-tensor))\b/;

// A piece of a string may be joined to anything, so its ends count as words that could begin with a minus.
const SPACE_BY_BRACKET = / ?([()[\]{},;:]) ?/g;
const SPACE_BEFORE_OPERATOR = /(?<![-+*/%&|^<>=!]) (?=[-+*/%&|^<>=!])/g;
const SPACE_AFTER_OPERATOR = /(?<=[+*/%&|^<>=!]) (?![-+*/%&|^<>=!])|(?<=-) (?=\w)/g;

export function withoutLayout(code: string): string {
  return code
    .replace(/\/\/.*/g, '')
    .replace(/\s+/g, ' ')
    .replace(SPACE_BY_BRACKET, '$1')
    .replace(SPACE_BEFORE_OPERATOR, '')
    .replace(SPACE_AFTER_OPERATOR, '');
}

/** `(parameters) -> type { body }`, as the library holds its functions. Their variables show nowhere else. */
const WHOLE_FUNCTION = /^\(.*\) -> \w+ \{.*\}$/s;
const DECLARED = /(?<=\b(?:let|var) )\w+|\w+(?=:)/g;
/** Neither a member nor a function. */
const VARIABLE = /(?<!\.)\b\w+\b(?!\()/g;

export function withShortNames(code: string): string {
  if (!WHOLE_FUNCTION.test(code)) return code;
  const words = new Set(code.match(/\w+/g));
  const letters = [...'tesnraoiclupfhdmgwbvk'].filter((letter) => !words.has(letter));
  const long = new Set(code.match(DECLARED)?.filter((name) => name.length > 1));
  const shortNames = new Map([...long].map((name, index) => [name, letters[index]]));
  return code.replace(VARIABLE, (name) => shortNames.get(name) ?? name);
}

/** One of the `WGSL_FILES`, with its strings made short. */
export async function compactWgsl(source: string): Promise<string> {
  const { default: ts } = await import('typescript');
  const file = ts.createSourceFile('source.ts', source, ts.ScriptTarget.Latest);
  let result = '';
  let done = 0;
  const visit = (node: Node): void => {
    if (ts.isStringLiteral(node) || ts.isTemplateLiteralToken(node)) {
      const start = node.getStart(file) + 1;
      const end = node.end - (ts.isTemplateHead(node) || ts.isTemplateMiddle(node) ? '${'.length : 1);
      const code = source.slice(start, end);
      result += source.slice(done, start) + withoutLayout(ts.isStringLiteralLike(node) ? withShortNames(code) : code);
      done = end;
    }
    node.forEachChild(visit);
  };
  visit(file);
  return result + source.slice(done);
}
