export type ErrorCode = 'invalid-model' | 'unsupported' | 'invalid-input' | 'limit' | 'device' | 'io' | 'disposed';

export interface TenselErrorOptions {
  cause?: unknown;
  missing?: readonly string[];
}

/** Every failure of the engine. Branch on `code`; later releases may add codes. */
export class TenselError extends Error {
  override readonly name = 'TenselError';
  readonly code: ErrorCode;
  /** With `unsupported`: everything that the model needs and Tensel lacks. */
  readonly missing: readonly string[];

  constructor(code: ErrorCode, message: string, { cause, missing = [] }: TenselErrorOptions = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.missing = missing;
  }
}

export function invalidInput(message: string): never {
  throw new TenselError('invalid-input', message);
}

export function invalidModel(message: string): never {
  throw new TenselError('invalid-model', message);
}

export function unsupported(feature: string): never {
  throw new TenselError('unsupported', `${feature} is not supported`, { missing: [feature] });
}

/** A value for a message, with strings in quotes. */
export function quote(value: unknown): string {
  return JSON.stringify(value, (_key, part) => (typeof part === 'bigint' ? `${part}n` : part));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
