// The weights that the leaves of a tree ensemble add to its classes or targets.
import type { Work } from '@tensel/ir/internal';
import type { OnnxNode } from '../../node.ts';
import { checkIndex } from './forest-tables.ts';
import { countTo } from './lists.ts';
import { LEAF, readColumns, type StoredNodes } from './stored-nodes.ts';

/** Ordered by leaf. */
export interface Votes {
  /** For the node at each place its first vote, and at the end the number of all. */
  readonly starts: Int32Array;
  readonly columns: Int32Array;
  readonly weights: Float64Array;
  /** What the file's lists say, the weights of branches included. */
  readonly listed: { readonly columns: ReadonlySet<number>; readonly hasNegative: boolean };
}

export function* readVotes(node: OnnxNode, prefix: string, width: number, nodes: StoredNodes): Work<Votes> {
  const names = ['treeids', 'nodeids', 'ids', 'weights'].map((name) => `${prefix}_${name}`);
  const [treeIds, nodeIds, givenColumns, givenWeights] = yield* readColumns(node, names);
  const { modes } = nodes;
  const places = new Int32Array(treeIds.length);
  const starts = new Int32Array(modes.length + 1);
  const listed = { columns: new Set<number>(), hasNegative: false };
  yield* countTo(places.length, (index) => {
    const place = nodes.placeOf(treeIds[index], nodeIds[index]);
    listed.columns.add(checkIndex(givenColumns[index], width, prefix));
    listed.hasNegative ||= givenWeights[index] < 0;
    // Old exporters gave weights to branches too. ONNX Runtime leaves those out, and a leaf's second for a sole target.
    const counts = modes[place] === LEAF && (width > 1 || starts[place + 1] === 0);
    places[index] = counts ? place : -1;
    if (counts) starts[place + 1]++;
  });
  yield* countTo(modes.length, (place) => {
    starts[place + 1] += starts[place];
  });
  const [columns, weights] = [new Int32Array(starts[modes.length]), new Float64Array(starts[modes.length])];
  const next = starts.slice();
  yield* countTo(places.length, (index) => {
    if (places[index] < 0) return;
    const vote = next[places[index]]++;
    columns[vote] = givenColumns[index];
    weights[vote] = givenWeights[index];
  });
  return { starts, columns, weights, listed };
}

/** The columns that get a vote from every row, because all the leaves of some tree have one for them. */
export function* alwaysVotedFor({ starts, columns }: Votes, { modes, treeIds }: StoredNodes): Work<Set<number>> {
  const always = new Set<number>();
  let shared: Set<number> | undefined;
  yield* countTo(modes.length, (place) => {
    if (modes[place] === LEAF) {
      const own = new Set<number>();
      for (let vote = starts[place]; vote < starts[place + 1]; vote++) {
        if (!shared || shared.has(columns[vote])) own.add(columns[vote]);
      }
      shared = own;
    }
    if (treeIds[place + 1] === treeIds[place]) return;
    for (const column of shared ?? []) always.add(column);
    shared = undefined;
  });
  return always;
}

export interface VoteTables {
  /** The node that stands for the leaf at each place. */
  readonly leaves: Int32Array;
  readonly columns: Int32Array;
  readonly weights: Float64Array;
}

/**
 * Leaves out the weights that are `neutral`, as most of a random forest's are. With `tallyFrom`, the columns from that
 * one on count the votes for those before.
 */
export function* packVotes(votes: Votes, neutral: number, tallyFrom?: number): Work<VoteTables> {
  const { starts } = votes;
  const most = 1 + votes.columns.length * (tallyFrom ? 2 : 1);
  const [columns, weights] = [new Int32Array(most), new Float64Array(most)];
  const leaves = new Int32Array(starts.length - 1);
  let count = 0;
  const add = (column: number, weight: number): void => {
    columns[count] = column;
    weights[count++] = weight;
  };
  // All leaves that have nothing to say share this one.
  add(~0, neutral);
  yield* countTo(leaves.length, (place) => {
    const first = count;
    for (let vote = starts[place]; vote < starts[place + 1]; vote++) {
      if (votes.weights[vote] !== neutral) add(votes.columns[vote], votes.weights[vote]);
      if (tallyFrom) add(tallyFrom + votes.columns[vote], 1);
    }
    if (count > first) columns[count - 1] = ~columns[count - 1];
    leaves[place] = count > first ? ~first : ~0;
  });
  return { leaves, columns: columns.slice(0, count), weights: weights.subarray(0, count) };
}
