import type { Ref } from '@tensel/graph';
import type { Grid } from './quantization.ts';

/** What the reader knows of one of the file's tensors. */
export interface Value {
  /** The elements as the file's tensor has them: levels if it is quantised, and the real part if it is complex. */
  readonly ref: Ref;
  readonly grid?: Grid;
  readonly imaginary?: Ref;
  /** The same elements with the channels first, which a layer on planes has made them from. */
  readonly planes?: Ref;
  /** The halves or levels that these floats were widened from. */
  readonly compact?: Value;
  /** The name of the variable that the tensor is a handle of. Its `ref` is then a stand-in. */
  readonly variable?: string;
}
