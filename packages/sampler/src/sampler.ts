import { checkChoice } from './checks.ts';

/** OpenCL's addressing modes. `clamp` reads the border colour; under `none`, reading outside the image throws. */
export type Addressing = 'none' | 'clamp-to-edge' | 'clamp' | 'repeat' | 'mirrored-repeat';

export interface SamplerDescription {
  /** Whether coordinates run from 0 to 1 rather than in texels. Default false. A layer is never normalised. */
  normalized?: boolean;
  /** Default `clamp`. The two repeating modes need normalised coordinates. */
  addressing?: Addressing;
  /** Default `nearest`. */
  filter?: 'nearest' | 'linear';
  /** Allows the linear filter on integer images: the blend is truncated, or rounded with ties away from zero. */
  integerFilter?: 'truncate' | 'round';
}

export type Sampler = Readonly<
  Required<Omit<SamplerDescription, 'integerFilter'>> & Pick<SamplerDescription, 'integerFilter'>
>;

export function createSampler(description: SamplerDescription = {}): Sampler {
  const { normalized = false, addressing = 'clamp', filter = 'nearest', integerFilter } = description;
  if (typeof normalized !== 'boolean') throw new TypeError(`normalized must be true or false, not ${normalized}`);
  checkChoice('addressing mode', addressing, ['none', 'clamp-to-edge', 'clamp', 'repeat', 'mirrored-repeat']);
  checkChoice('filter', filter, ['nearest', 'linear']);
  if (integerFilter !== undefined) checkChoice('integerFilter', integerFilter, ['truncate', 'round']);
  if (!normalized && (addressing === 'repeat' || addressing === 'mirrored-repeat')) {
    throw new RangeError(`Addressing mode ${addressing} is undefined without normalized coordinates`);
  }
  return Object.freeze({ normalized, addressing, filter, ...(integerFilter && { integerFilter }) });
}
