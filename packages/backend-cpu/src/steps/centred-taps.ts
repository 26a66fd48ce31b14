import { type Constant, type ConvStep, createStorage, denseCopy, denseView, layoutKey } from '@tensel/ir/internal';
import { sizeOf, type TensorData } from '@tensel/ops/internal';
import type { Address } from '../kernels/address.ts';
import { PanelLayout, panelForm } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { knownZeroPoints } from './zero-points.ts';

/** Constant bytes less their zero points, as the words that the depthwise kernel takes. */
export function packCentred(schedule: Schedule, { inputs: [, weights, , zeroPoints] }: ConvStep): Address {
  const { lanes } = schedule.target;
  const zeros = knownZeroPoints(zeroPoints) as number[];
  const { shape, storage } = weights;
  const [size, taps] = [sizeOf(shape), sizeOf(shape.slice(1))];
  return schedule.packed(storage.constant as Constant, `centred ${layoutKey(weights)} ${zeros}`, () => {
    const form = panelForm(
      schedule,
      new PanelLayout(denseView(createStorage('i32', size), shape), 0, lanes, lanes, 'i32'),
    );
    const centre = (source: TensorData): Int32Array => {
      const bytes = denseCopy(source, weights) as Int8Array;
      return Int32Array.from(bytes, (byte, index) => (byte - zeros[Math.floor(index / taps) % zeros.length]) & 0xffff);
    };
    return { format: form.format, length: form.length, write: (source, target) => form.write(centre(source), target) };
  });
}
