// Sizes, strides and literals are parameters in a uniform buffer and never part of the source.
// So a new input size needs no new pipeline, and layers of one kind share theirs.
import { indicesTo, TenselError } from '@tensel/ops/internal';
import { libraryFor } from './library.ts';

/** The threads of a group that every device allows, also one in compatibility mode. */
export const SMALL_GROUP = 128;
export const LARGE_GROUP = 256;
export const MAX_GROUPS_ACROSS = 65535;

/** A compute shader with all that one dispatch of it needs. */
export interface Dispatch<Resource> {
  readonly code: string;
  /** The 32-bit words of binding 0. The last is the number of the grid's first group. */
  readonly parameters: readonly number[];
  /** Bindings 1 and up. */
  readonly resources: readonly Resource[];
  readonly grid: readonly [x: number, y: number];
}

const floatWord = new Float32Array(1);
const floatBits = new Int32Array(floatWord.buffer);

/** One piece of code for each index below `count`. */
export function repeat(count: number, piece: (index: number) => string, separator = '\n'): string {
  return indicesTo(count).map(piece).join(separator);
}

export class Shader<Resource> {
  readonly #declarations = new Set<string>();
  readonly #parameters: number[] = [];
  readonly #resources: Resource[] = [];
  readonly #beginning: string[] = [];
  /** An automatic layout holds only the bindings that the entry point names. */
  readonly #mentions: string[] = [];

  constructor(readonly groupSize: number = SMALL_GROUP) {}

  int(value: number): string {
    const place = this.#parameters.push(value | 0) - 1;
    return `parameters[${place >> 2}][${place & 3}]`;
  }

  float(value: number): string {
    floatWord[0] = value;
    return `bitcast<f32>(${this.int(floatBits[0])})`;
  }

  floats(values: readonly number[]): string {
    return `vec${values.length}(${values.map((value) => this.float(value))})`;
  }

  /** Statements that name integer parameters. */
  ints(values: Record<string, number>): string {
    return Object.entries(values)
      .map(([name, value]) => `let ${name} = ${this.int(value)};`)
      .join('\n');
  }

  /** Statements that split `index` into coordinates on axes of these sizes, innermost first. `rest` is what is left. */
  unravel(index: string, sizes: Record<string, number>, rest: string): string {
    let left = index;
    const statements = Object.entries(sizes).map(([name, size]) => {
      const statement = `let ${name}Split = divide(${left}, ${this.int(size)}); let ${name} = ${name}Split.y;`;
      left = `${name}Split.x`;
      return statement;
    });
    return `${statements.join('\n')} let ${rest} = ${left};`;
  }

  /** Called for work that WGSL cannot do. Only a plan's kernels have a way round that. */
  refuse(reason: string): void {
    throw new TenselError('unsupported', reason);
  }

  declare(code: string): void {
    this.#declarations.add(code);
  }

  /** Adds statements that every thread of every group runs before the body. */
  begin(statements: string): void {
    this.#beginning.push(statements);
  }

  /** Returns the name of the variable. */
  bind(resource: Resource, type: string, addressSpace = ''): string {
    const binding = this.#resources.push(resource);
    this.declare(`@group(0) @binding(${binding}) var${addressSpace} bound${binding}: ${type};`);
    this.#mentions.push(`_ = ${addressSpace && '&'}bound${binding};`);
    return `bound${binding}`;
  }

  /** `body` runs once for each `thread` below `count`. */
  forEach(count: number, body: string): Dispatch<Resource> {
    return this.forEachGroup(
      Math.ceil(count / this.groupSize),
      `if (thread >= ${this.int(count)}) { return; }\n${body}`,
    );
  }

  /** `body` knows its `group` and its `local` place in that. A few more groups than `count` may run. */
  forEachGroup(count: number, body: string, size = this.groupSize): Dispatch<Resource> {
    const down = Math.ceil(count / MAX_GROUPS_ACROSS);
    const across = Math.ceil(count / down);
    const main = `@compute @workgroup_size(${size})
      fn main(@builtin(workgroup_id) groupId: vec3u, @builtin(local_invocation_index) localId: u32) {
        ${this.#mentions.join(' ')}
        let group = i32(groupId.y) * ${this.int(across)} + i32(groupId.x) + ${this.int(0)};
        let local = i32(localId);
        let thread = group * ${size} + local;
        ${this.#beginning.join('\n')}
        ${body}
      }`;
    const own = [...this.#declarations, main].join('\n');
    const vectors = Math.ceil(this.#parameters.length / 4);
    const uniform = `@group(0) @binding(0) var<uniform> parameters: array<vec4i, ${vectors}>;`;
    const code = [uniform, libraryFor(own), own].join('\n');
    return { code, parameters: this.#parameters, resources: this.#resources, grid: [across, down] };
  }
}
