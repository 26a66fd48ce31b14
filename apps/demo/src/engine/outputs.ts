import { type WideTensor, widen } from '@tensel/ops/internal';
import type { PortInfo, Tensor } from 'tensel';
import { writeNpy } from '../../../cli/src/npy.ts';
import { type Previews, previewsOf } from './previews.ts';

export interface Extremes {
  least: number;
  most: number;
  /** The index of the first value that is `most`, such as a classifier's answer. */
  mostAt: number;
}

export interface OutputSummary extends WideTensor {
  port: PortInfo;
  npy: Blob;
  /** Of its finite values, if it has any. */
  extremes?: Extremes;
  /** How many values are infinite or NaN. */
  notFinite: number;
  /** Where it is shaped like a picture or a mask. */
  previews?: Previews;
}

function survey(data: WideTensor['data']): Pick<OutputSummary, 'extremes' | 'notFinite'> {
  let [least, most, mostAt, notFinite] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0, 0];
  for (let index = 0; index < data.length; index++) {
    const value = Number(data[index]);
    if (!Number.isFinite(value)) notFinite++;
    else {
      least = Math.min(least, value);
      if (value > most) [most, mostAt] = [value, index];
    }
  }
  return { extremes: notFinite < data.length ? { least, most, mostAt } : undefined, notFinite };
}

/** A model that takes its colours in the order BGR is taken to give them so too. */
export async function describeOutput(port: PortInfo, tensor: Tensor, isBgr: boolean): Promise<OutputSummary> {
  const wide = widen(tensor);
  const { extremes, notFinite } = survey(wide.data);
  const previews = extremes && !port.labels ? await previewsOf(wide, extremes, isBgr) : undefined;
  return { ...wide, port, npy: new Blob([writeNpy(tensor)]), extremes, notFinite, previews };
}
