import type { DType, Shape, WideArray, WideTensor } from '@tensel/ops/internal';
import type { Elements, Resident } from '../gpu.ts';

class NotFetched extends Error {
  constructor(readonly tensor: ResidentTensor) {
    super('the values of a GPU tensor were read before they were fetched');
  }
}

/** A tensor on the GPU. Its `data` is there only after `fetch`, so planning finds out which values it needs. */
export class ResidentTensor implements WideTensor {
  #data: WideArray | undefined;

  constructor(
    readonly dtype: DType,
    readonly shape: Shape,
    readonly resident: Resident,
  ) {}

  get data(): WideArray {
    if (!this.#data) throw new NotFetched(this);
    return this.#data;
  }

  async fetch(): Promise<void> {
    this.#data ??= await this.resident.download();
  }
}

export function elementsIn(tensor: WideTensor): Elements {
  return tensor instanceof ResidentTensor ? tensor.resident : tensor.data;
}

export async function fetchAll(tensors: readonly (WideTensor | undefined)[]): Promise<void> {
  for (const tensor of tensors) if (tensor instanceof ResidentTensor) await tensor.fetch();
}

export function releaseAll(tensors: readonly (WideTensor | undefined)[]): void {
  for (const tensor of tensors) if (tensor instanceof ResidentTensor) tensor.resident.release();
}

/** Repeats `plan` until it has every GPU tensor that it reads. */
export async function fetchingAsNeeded<Result>(plan: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await plan();
  } catch (error) {
    const cause = error instanceof Error && error.cause instanceof NotFetched ? error.cause : error;
    if (!(cause instanceof NotFetched)) throw error;
    await cause.tensor.fetch();
    return fetchingAsNeeded(plan);
  }
}
