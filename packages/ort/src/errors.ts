import type { TenselError } from 'tensel';

/** The caller may not know which runtime its library runs on, so each error says so. */
export async function inTenselsName<Result>(action: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const message = `Tensel, standing in for ONNX Runtime, cannot ${action}: ${error.message}`;
    const { code, missing } = error as TenselError;
    const { TenselError } = await import('tensel');
    throw error instanceof TenselError
      ? new TenselError(code, message, { cause: error, missing })
      : new TypeError(message, { cause: error });
  }
}

export function refuse(reason: string): never {
  throw new TypeError(reason);
}
