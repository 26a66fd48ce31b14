import { scalarTypes } from '@tensel/ops/internal';
import type { Ref } from '../graph.ts';
import type { AttendAttributes } from '../operators/attend.ts';
import type { Attending } from '../operators/attention.ts';
import type { Fusion } from './fusion.ts';
import { anything } from './match.ts';

/** The operator `attention` is spelt out in products only where its scores are wanted, or in float64. */
export const attentionOperatorFusion: Fusion = {
  name: 'attention',
  roots: ['attention'],
  pattern: anything,
  rewrite(_captures, site) {
    const { inputs, outputs } = site.root;
    const [query, key, value, mask, pastKey, pastValue, lengths, starts, total] = inputs as Ref[];
    const { heads, keyHeads = heads, scale, softcap = 0, reach } = site.root.attributes as Attending;
    const other = [query, key, value].find(({ dtype }) => scalarTypes[dtype] !== 'f32');
    if (other) return `it works on ${other.dtype}`;
    if (site.isUsed(outputs[3])) return 'its scores are needed elsewhere';

    const keys = site.emit('appendTokens', [pastKey, key, starts, total], { heads: keyHeads }, outputs[1]);
    const values = site.emit('appendTokens', [pastValue, value, starts, total], { heads: keyHeads }, outputs[2]);
    const tokensIn = (ref: Ref): Ref =>
      site.emit('shape', [ref], { start: -2, end: -1, dtype: 'int32' }, { dtype: 'int32' });
    const firstPlacesOf = (): Ref | undefined => {
      if (!lengths) return pastKey && tokensIn(pastKey);
      const counts = site.emit('cast', [lengths], { to: 'int32' }, { dtype: 'int32' });
      const queries = tokensIn(query);
      return site.emit('sub', [starts ? site.emit('max', [counts, queries]) : counts, queries]);
    };
    const attributes: AttendAttributes = {
      heads,
      scale,
      softcap,
      reach: reach ?? [Infinity, Infinity],
      whenBlind: 'zero',
      maskFit: 'padded',
    };
    return site.emit('attend', [query, keys, values, mask, lengths, reach && firstPlacesOf()], attributes);
  },
};
