import { messageOf, TenselError } from '@tensel/ops/internal';

/** The node of the model file that a graph node or a step comes from, for messages and profiles. */
export interface Origin {
  readonly name: string;
  readonly operator: string;
  /** @internal What it means if the node's step fails, where the step's own message would not say. */
  readonly failure?: string;
}

export function describeOrigin({ name, operator }: Origin): string {
  return name ? `node ${JSON.stringify(name)} (${operator})` : `a ${operator} node`;
}

/** The error, with the node that met it named in its message. */
export function blame(origin: Origin, error: unknown): TenselError {
  const { code, missing } = error instanceof TenselError ? error : { code: 'invalid-input' as const, missing: [] };
  return new TenselError(code, `${describeOrigin(origin)}: ${origin.failure ?? messageOf(error)}`, {
    cause: error,
    missing,
  });
}
