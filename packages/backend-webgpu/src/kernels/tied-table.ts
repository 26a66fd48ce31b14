// A table of embeddings that is a model's output layer too. The gather reads the product's packed weights, so they are held once.
import { createStorage, isOnBytes, type MatmulStep, type Step, type View } from '@tensel/ir/internal';
import { sameShape } from '@tensel/ops/internal';
import type { GpuStorage } from '../storages.ts';
import type { Kernel } from './kernel.ts';
import { packBytes } from './products/bytes.ts';
import { packRight, productOf } from './products/product.ts';

/** Code for the element `lane` of a gathered `row`, if a product of the plan has the table's rows for its columns. */
export function tiedElementCode(kernel: Kernel, table: View): string | undefined {
  const { constant, format } = (table.storage as GpuStorage).aliasOf ?? table.storage;
  const [outer, size, inner] = table.shape;
  const isRounded = format === 'f32' && kernel.context.usesHalves;
  if (!constant || constant.quantization || outer > 1 || isRounded) return undefined;
  const isTied = (step: Step): step is MatmulStep => {
    if (step.kind !== 'matmul') return false;
    const { storage, shape, strides, offset } = step.inputs[1];
    const isTransposed = sameShape(shape, [1, 1, inner, size]) && sameShape(strides.slice(2), [1, inner]);
    return storage.constant === constant && offset === table.offset && isTransposed;
  };
  const step = kernel.context.steps.find(isTied);
  if (!step) return undefined;
  const product = productOf(step);
  const { storage, strides } = isOnBytes(step) ? packBytes(kernel, product).view : packRight(kernel, product);
  const depthStep = kernel.int(strides[4]);
  if (isOnBytes(step)) {
    const word = kernel.reader(storage)(`(lane >> 2) * ${depthStep} + row`);
    return `extractBits(bitcast<i32>(${word}), 8 * u32(lane & 3), 8) + ${format === 'u8' ? 128 : 0}`;
  }
  // The gather may be taking halves for their bits.
  const seen: GpuStorage = { ...createStorage(table.storage.format, storage.length), aliasOf: storage };
  return kernel.reader(seen)(`lane * ${depthStep} + row`);
}
