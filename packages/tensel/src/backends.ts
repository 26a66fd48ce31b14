// Backends are imported on demand, so that a page loads only the one that it uses.
import type { BackendName } from '@tensel/graph';
import { type Backend, createReferenceBackend } from '@tensel/graph/internal';
import { invalidInput, TenselError } from '@tensel/ops/internal';

export interface BackendOptions {
  /** Default `auto`. Any other is used or refused. */
  backend?: 'auto' | BackendName;
  /** The most threads that `cpu` uses, the caller's included. Default: the cores available, up to 8. */
  threads?: number;
}

async function createCpu({ threads }: BackendOptions): Promise<Backend> {
  const { createCpuBackend } = await import('@tensel/backend-cpu');
  return createCpuBackend({ threads });
}

async function createBest(options: BackendOptions): Promise<Backend> {
  try {
    return await createCpu(options);
  } catch (error) {
    if (!(error instanceof TenselError && error.code === 'device')) throw error;
    const message = `${error.message}; the much slower reference backend is in use`;
    return { ...createReferenceBackend(), notes: [{ code: 'no-webassembly', message }] };
  }
}

export async function createBackend(options: BackendOptions): Promise<Backend> {
  const { backend = 'auto' } = options;
  switch (backend) {
    case 'auto':
      return createBest(options);
    case 'cpu':
      return createCpu(options);
    case 'reference':
      return createReferenceBackend();
    default:
      invalidInput(`there is no backend ${JSON.stringify(backend)}; choose auto, cpu or reference`);
  }
}
