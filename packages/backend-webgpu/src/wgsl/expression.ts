// Emits the scalar expressions of the element-wise table. An int64 is held in 32 bits, and watched for overflow.
import type { Expression, Instruction, Scalar, ScalarType } from '@tensel/ops/internal';
import type { Shader } from './shader.ts';

export const PAST_32_BITS = 'an int64 value is past 32 bits';

export type WgslType = 'f32' | 'i32' | 'u32';

export const WORD_DTYPES = { f32: 'float32', i32: 'int32', u32: 'uint32' } as const;

/** Why shaders cannot compute in a type, if they cannot. */
export function lackOf(type: ScalarType): string | undefined {
  if (type === 'f64') return 'WGSL has no float64';
  return type === 'u64' ? 'WGSL has no uint64' : undefined;
}

/** For a type that WGSL does not lack. */
export function wgslType(type: ScalarType): WgslType {
  return type === 'i64' ? 'i32' : (type as WgslType);
}

export function fits32Bits(value: bigint): boolean {
  return BigInt.asIntN(32, value) === value;
}

type Template = (a: string, b: string, c: string) => string;
type Templates = Partial<Record<Instruction, Template>>;

// An instruction that no table has is a function of the same name, in WGSL or in the library.
const common: Templates = {
  add: (a, b) => `${a} + ${b}`,
  sub: (a, b) => `${a} - ${b}`,
  mul: (a, b) => `${a} * ${b}`,
  neg: (a) => `-${a}`,
  smaller: (a, b) => `select(${a}, ${b}, ${b} < ${a})`,
  larger: (a, b) => `select(${a}, ${b}, ${a} < ${b})`,
  equal: (a, b) => `i32(${a} == ${b})`,
  less: (a, b) => `i32(${a} < ${b})`,
  lessEqual: (a, b) => `i32(${a} <= ${b})`,
  select: (condition, a, b) => `select(${b}, ${a}, ${condition} != 0)`,
};

const floats: Templates = {
  ...common,
  div: (a, b) => `divideClosely(${a}, ${b})`,
  min: (a, b) => `select(${a}, ${b}, ${b} < ${a} || isNaN(${b}))`,
  max: (a, b) => `select(${a}, ${b}, ${a} < ${b} || isNaN(${b}))`,
  rem: (a, b) => `fmod(${a}, ${b})`,
  remainder: (a, b) => `fromBits(longDivide(${a}, ${b}, true).x)`,
  isNaN: (a) => `i32(isNaN(${a}))`,
  isInf: (a) => `i32(magnitude(${a}) == 0x7f800000)`,
  roundEven: (a) => `round(${a})`,
  pow: (a, b) => `power(${a}, ${b})`,
  atan2: (a, b) => `angleOf(${a}, ${b})`,
  sin: (a) => `sineAndCosine(${a}).x`,
  cos: (a) => `sineAndCosine(${a}).y`,
  tan: (a) => `tangent(${a})`,
  tanh: (a) => `safeTanh(${a})`,
};

const integers: Templates = {
  ...common,
  neg: (a) => `0 - ${a}`,
  div: (a, b) => `select(${a} / ${b}, 0, ${b} == 0)`,
  rem: (a, b) => `${a} - ${a} / ${b} * ${b}`,
  and: (a, b) => `${a} & ${b}`,
  or: (a, b) => `${a} | ${b}`,
  xor: (a, b) => `${a} ^ ${b}`,
  shiftLeft: (a, b) => `${a} << u32(${b})`,
  shiftRight: (a, b) => `${a} >> u32(${b})`,
};

const longs: Templates = { ...integers, shiftRight: (a, b) => `${a} >> u32(min(${b} & 63, 31))` };

/** For the int64 instructions that can leave 32 bits, a float near their result. */
const estimates: Templates = {
  add: (a, b) => `f32(${a}) + f32(${b})`,
  sub: (a, b) => `f32(${a}) - f32(${b})`,
  mul: (a, b) => `f32(${a}) * f32(${b})`,
  shiftLeft: (a, b) => `ldexp(f32(${a}), ${b} & 63)`,
  ...Object.fromEntries(['neg', 'abs', 'div', 'convert'].map((name) => [name, (a: string) => `f32(${a})`])),
};

const templates: Partial<Record<ScalarType, Templates>> = { f32: floats, i32: integers, u32: integers, i64: longs };

type Call = Extract<Expression, { kind: 'call' }>;

/** The arguments of `node`, if it is a call of this instruction. */
function argumentsOf(node: Expression | undefined, instruction: Instruction): readonly Expression[] {
  return node?.kind === 'call' && node.instruction === instruction ? node.args : [];
}

interface Form {
  name: string;
  args: readonly Expression[];
}

/** The table takes two results through float64 only to make them exact. The library has them without. */
function exactForm(node: Call): Form | undefined {
  const [wide] = argumentsOf(node, 'convert');
  if (wide?.type !== 'f64') return undefined;
  const forms: Partial<Record<ScalarType, Form>> = {
    f32: { name: 'floorDivide', args: argumentsOf(argumentsOf(wide, 'floor')[0], 'div') },
    i32: { name: 'integerPower', args: argumentsOf(argumentsOf(wide, 'select')[2], 'pow') },
  };
  const form = forms[node.type];
  const args = form?.args.flatMap((argument) => argumentsOf(argument, 'convert')) ?? [];
  return form && args.length === 2 && args.every(({ type }) => type === node.type) ? { ...form, args } : undefined;
}

function conversion(value: string, from: ScalarType, to: ScalarType): string {
  return from === 'f32' ? `to${wgslType(to).toUpperCase()}(${value})` : `${wgslType(to)}(${value})`;
}

export function literalCode(shader: Shader<unknown>, value: Scalar, type: ScalarType): string {
  if (wgslType(type) === 'f32') return shader.float(Number(value));
  if (typeof value === 'bigint' && !fits32Bits(value)) shader.refuse(PAST_32_BITS);
  return `${wgslType(type)}(${shader.int(Number(value))})`;
}

/** Declares a function that computes an expression. `onOverflow` gives a statement that reports an int64 past 32 bits. */
export function declareExpression(
  shader: Shader<unknown>,
  name: string,
  operands: readonly ScalarType[],
  expression: Expression,
  onOverflow?: () => string,
): void {
  const statements: string[] = [];
  const names = new Map<Expression, string>();

  const callCode = (node: Call): string => {
    const exact = exactForm(node);
    if (exact) return `${exact.name}(${exact.args.map(visit)})`;
    const { instruction, type } = node;
    const from = node.args[node.args.length - 1].type;
    const args = node.args.map(visit) as [string, string, string];
    const estimate = type === 'i64' && !(instruction === 'convert' && from === 'i32') && estimates[instruction];
    if (estimate && onOverflow) statements.push(`if (abs(${estimate(...args)}) > 2.147e9) { ${onOverflow()} }`);
    if (instruction === 'convert') return conversion(args[0], from, type);
    return templates[from]?.[instruction]?.(...args) ?? `${instruction}(${args})`;
  };
  const visit = (node: Expression): string => {
    if (node.kind === 'operand') return `x${node.index}`;
    let variable = names.get(node);
    if (variable === undefined) {
      const lack = lackOf(node.type);
      if (lack) shader.refuse(lack);
      const type = wgslType(node.type);
      const code = node.kind === 'literal' ? literalCode(shader, node.value, node.type) : callCode(node);
      variable = `v${names.size}`;
      names.set(node, variable);
      statements.push(`let ${variable}: ${type} = ${code};`);
    }
    return variable;
  };

  const result = visit(expression);
  const signature = operands.map((type, index) => `x${index}: ${wgslType(type)}`);
  shader.declare(`fn ${name}(${signature}) -> ${wgslType(expression.type)} {
    ${statements.join('\n')}
    return ${result};
  }`);
}
