import { mathInstructions } from '@tensel/ops/internal';
import { unsigned } from '../wasm/encoding.ts';
import { type Argument, operation, type Term } from '../wasm/instructions.ts';

/** What WebAssembly lacks and every module imports: `Math`'s functions, and `%` as `rem`. */
export const mathImports = [...mathInstructions, 'rem'] as const;

export type MathImport = (typeof mathImports)[number];

export const mathFunctions: WebAssembly.ModuleImports = Object.create(Math, {
  rem: { value: (a: number, b: number): number => a % b },
});

export function callMath(name: MathImport, a: Argument<'f64'>, b: Argument<'f64'> = 0): Term<'f64'> {
  return operation('f64', 'f64', [0x10, unsigned(mathImports.indexOf(name))])(a, b);
}
