// UltraFace, in any of its sizes and exports.
import type { Graph } from '@tensel/graph';
import type { Size } from '@tensel/sampler';
import { type Bounds, boundsAround, suppressRepeats } from '../candidates.ts';
import { endsWith, type Output } from '../picture-model.ts';
import { type FaceCandidate, type FaceHead, indexOfRows, isSameFace } from './head.ts';

type Prior = [x: number, y: number, width: number, height: number];

const GRIDS = [
  { stride: 8, sizes: [10, 16, 24] },
  { stride: 16, sizes: [32, 48] },
  { stride: 32, sizes: [64, 96] },
  { stride: 64, sizes: [128, 192, 256] },
];

function priorsFor([width, height]: Size): Prior[] {
  return GRIDS.flatMap(({ stride, sizes }) => {
    const [columns, rows] = [Math.ceil(width / stride), Math.ceil(height / stride)];
    return Array.from({ length: rows * columns * sizes.length }, (_, index): Prior => {
      const cell = Math.floor(index / sizes.length);
      const size = sizes[index % sizes.length];
      const [x, y] = [((cell % columns) + 0.5) / columns, (Math.floor(cell / columns) + 0.5) / rows];
      return [x, y, Math.min(1, size / width), Math.min(1, size / height)];
    });
  });
}

function decodeBounds([x, y, width, height]: Prior, [a, b, c, d]: Bounds): Bounds {
  return boundsAround(x + 0.1 * a * width, y + 0.1 * b * height, width * Math.exp(0.2 * c), height * Math.exp(0.2 * d));
}

export function asUltraFace(graph: Graph, size: Size, probed: readonly Output[]): FaceHead | undefined {
  const priors = priorsFor(size);
  const [scoresAt, boxesAt] = [2, 4].map((columns) => indexOfRows(probed, priors.length, columns));
  if (scoresAt < 0 || boxesAt < 0) return undefined;
  // Some exports decode their boxes themselves, which takes an exponential.
  const isDecoded = endsWith(graph, graph.outputs[boxesAt], 'exp');
  return {
    input: { mean: 127, scale: 1 / 128 },
    minConfidence: 0.7,
    smallestFace: 12 / Math.max(...size),
    searchesUnasked: false,
    decode(outputs, minConfidence) {
      const [scores, boxes] = [outputs[scoresAt].data, outputs[boxesAt].data];
      const candidates = priors.flatMap((prior, index): FaceCandidate | [] => {
        const confidence = scores[2 * index + 1];
        if (!(confidence >= minConfidence)) return [];
        const row: Bounds = [boxes[4 * index], boxes[4 * index + 1], boxes[4 * index + 2], boxes[4 * index + 3]];
        return { confidence, bounds: isDecoded ? row : decodeBounds(prior, row), keypoints: [] };
      });
      return suppressRepeats(candidates, isSameFace);
    },
  };
}
