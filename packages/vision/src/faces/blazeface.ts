// BlazeFace, as MediaPipe's face detection graphs run it.
import type { Point, Size } from '@tensel/sampler';
import { boundsAround, groupRepeats } from '../candidates.ts';
import { type Output, sigmoid } from '../picture-model.ts';
import { type FaceCandidate, type FaceHead, indexOfRows, isSameFace } from './head.ts';

interface Grid {
  side: number;
  anchorsPerCell: number;
}

const FULL_RANGE = {
  grids: [{ side: 48, anchorsPerCell: 1 }],
  minConfidence: 0.6,
  smallestFace: 1 / 12,
  searchesUnasked: true,
};
const SHORT_RANGE = {
  grids: [
    { side: 16, anchorsPerCell: 2 },
    { side: 8, anchorsPerCell: 6 },
  ],
  minConfidence: 0.5,
  smallestFace: 1 / 6,
  searchesUnasked: false,
};
const KEYPOINTS = 6;
/** The box's centre and size, then each key point: in pixels of the input, and the points from the anchor. */
const COLUMNS = 4 + 2 * KEYPOINTS;

/** The anchors all have one size, so only their centres count. */
function anchorsOf(grids: readonly Grid[]): Point[] {
  return grids.flatMap(({ side, anchorsPerCell }) =>
    Array.from({ length: side * side * anchorsPerCell }, (_, index): Point => {
      const cell = Math.floor(index / anchorsPerCell);
      return [((cell % side) + 0.5) / side, (Math.floor(cell / side) + 0.5) / side];
    }),
  );
}

function decodeRow(row: Float32Array, [x, y]: Point, [width, height]: Size, confidence: number): FaceCandidate {
  const pointAt = (column: number): Point => [x + row[column] / width, y + row[column + 1] / height];
  return {
    confidence,
    bounds: boundsAround(...pointAt(0), row[2] / width, row[3] / height),
    keypoints: Array.from({ length: KEYPOINTS }, (_, index) => pointAt(4 + 2 * index)),
  };
}

/** Weighted suppression: the mean of all that show one face, which trembles less in a video than the surest alone. */
function blend(group: readonly FaceCandidate[]): FaceCandidate {
  const total = group.reduce((sum, { confidence }) => sum + confidence, 0);
  const mean = (valueIn: (face: FaceCandidate) => number): number =>
    group.reduce((sum, face) => sum + face.confidence * valueIn(face), 0) / total;
  const side = (index: number): number => mean(({ bounds }) => bounds[index]);
  const coordinate = (index: number, axis: number): number => mean(({ keypoints }) => keypoints[index][axis]);
  return {
    confidence: group[0].confidence,
    bounds: [side(0), side(1), side(2), side(3)],
    keypoints: group[0].keypoints.map((_, index) => [coordinate(index, 0), coordinate(index, 1)]),
  };
}

export function asBlazeFace(size: Size, probed: readonly Output[]): FaceHead | undefined {
  for (const { grids, ...range } of [FULL_RANGE, SHORT_RANGE]) {
    const anchors = anchorsOf(grids);
    const [logitsAt, rowsAt] = [1, COLUMNS].map((columns) => indexOfRows(probed, anchors.length, columns));
    if (logitsAt < 0 || rowsAt < 0) continue;
    return {
      input: { fit: 'letterbox', mean: 127.5, scale: 1 / 127.5 },
      ...range,
      decode(outputs, minConfidence) {
        const [logits, rows] = [outputs[logitsAt].data, outputs[rowsAt].data];
        const candidates: FaceCandidate[] = [];
        for (const [index, anchor] of anchors.entries()) {
          // MediaPipe's clip, which also keeps every weight above 0.
          const confidence = sigmoid(Math.max(-100, logits[index]));
          if (confidence >= minConfidence)
            candidates.push(decodeRow(rows.subarray(COLUMNS * index), anchor, size, confidence));
        }
        return groupRepeats(candidates, isSameFace).map(blend);
      },
    };
  }
  return undefined;
}
