// SSD, which gives its boxes and its scores as separate outputs, and sees the picture stretched.
import type { Graph } from '@tensel/graph';
import type { PictureToTensorOptions } from '@tensel/sampler';
import { type Bounds, surestFirst } from '../candidates.ts';
import { inputQuantizationOf } from '../float-ports.ts';
import { endsWith, IMAGENET, type Output } from '../picture-model.ts';
import {
  type Evidence,
  inShares,
  isProbability,
  type ObjectCandidate,
  type ObjectHead,
  suppressByClass,
} from './head.ts';
import { Table } from './table.ts';

const MIN_CONFIDENCE = 0.5;
const MOST_OVERLAP = 0.45;

interface Exporter {
  input: PictureToTensorOptions;
  firstClass: 0 | 1;
  /** Whether a box is top, left, bottom, right. */
  isYFirst: boolean;
}

/** The places of a list's outputs. */
interface Columns {
  boxes: number;
  classes: number;
  scores: number;
  /** -1 if all rows are objects. */
  count: number;
}

/** A TensorFlow model of bytes takes the picture's levels as they are. */
function tensorFlowInput(graph: Graph): PictureToTensorOptions {
  const quantization = inputQuantizationOf(graph);
  if (!quantization) return { mean: 127.5, scale: 1 / 127.5 };
  return { mean: quantization.zeroPoint + (graph.inputs[0].dtype === 'int8' ? 128 : 0), scale: quantization.scale };
}

function exporterOf({ graph, probed }: Evidence, { boxes, classes, count }: Columns): Exporter {
  if (count >= 0 || probed[boxes].name.startsWith('detection_boxes')) {
    // TFLite_Detection_PostProcess numbers the classes from 0, and the Object Detection API's own graphs from 1.
    const firstClass = probed[classes].name.startsWith('detection_classes') ? 1 : 0;
    return { input: tensorFlowInput(graph), firstClass, isYFirst: true };
  }
  // torchvision's models have no axis for the batch, and normalise the picture themselves. MLPerf's does not.
  return { input: probed[boxes].shape.length === 2 ? { scale: 1 / 255 } : IMAGENET, firstClass: 1, isYFirst: false };
}

/** TFLite's outputs have no telling names. TensorFlow 1 puts the boxes first, and TensorFlow 2 the scores. */
function columnsOf({ graph, probed }: Evidence): Columns | undefined {
  const named = (pattern: RegExp): number => probed.findIndex(({ name }) => pattern.test(name));
  const [boxes, classes, scores] = [/^detection_boxes/, /^detection_classes/, /^detection_scores/].map(named);
  if (Math.min(boxes, classes, scores) >= 0) return { boxes, classes, scores, count: named(/^num_detections/) };

  const rank = Math.max(...probed.map(({ shape }) => shape.length));
  const placesOf = (isWanted: (output: Output) => boolean): number[] =>
    probed.flatMap((output, at) => (isWanted(output) ? at : []));
  const [table] = placesOf(({ shape }) => shape.length === rank && shape.at(-1) === 4);
  if (table === undefined) return undefined;
  const lists = placesOf(
    ({ shape, data }) => shape.length === rank - 1 && 4 * data.length === probed[table].data.length,
  );
  const [count = -1] = placesOf(({ shape, data }) => shape.length < rank - 1 && data.length === 1);
  if (lists.length !== 2 || probed.length !== (count < 0 ? 3 : 4)) return undefined;

  const signsOfClasses = (at: number): number =>
    4 * Number(probed[at].data.every(Number.isInteger)) +
    2 * Number(graph.outputs[at].dtype.includes('int') || /class|label|categor/i.test(probed[at].name)) +
    Number(at === lists[table === 0 ? 0 : 1]);
  const [surer, other] = lists.toSorted((a, b) => signsOfClasses(b) - signsOfClasses(a));
  return { boxes: table, classes: surer, scores: other, count };
}

/** Exports that suppress repeats themselves, and list each object's box, class and score. */
function asList(evidence: Evidence): ObjectHead | undefined {
  const columns = columnsOf(evidence);
  if (!columns || !evidence.probed[columns.scores].data.every(isProbability)) return undefined;
  const { input, firstClass, isYFirst } = exporterOf(evidence, columns);
  return {
    input,
    firstClass,
    minConfidence: MIN_CONFIDENCE,
    decode(outputs, minConfidence) {
      const boxes = new Table(outputs[columns.boxes].data, 4);
      const scores = outputs[columns.scores].data.subarray(0, outputs[columns.count]?.data[0]);
      const candidates = [...scores].flatMap((confidence, row): ObjectCandidate | [] => {
        if (!(confidence >= minConfidence)) return [];
        const [a, b, c, d] = boxes.boxAt(row);
        const bounds: Bounds = isYFirst ? [b, a, d, c] : [a, b, c, d];
        return { confidence, bounds, classId: Math.round(outputs[columns.classes].data[row]) };
      });
      return inShares(surestFirst(candidates), evidence.size);
    },
  };
}

/** The exports of pytorch-ssd: for each prior a decoded box, and the probabilities of the background and the classes. */
function asPriors({ graph, probed }: Evidence): ObjectHead | undefined {
  if (probed.length !== 2 || probed.some(({ shape }) => shape.length !== 3 || shape[1] !== probed[0].shape[1])) {
    return undefined;
  }
  const scoresAt = graph.outputs.findIndex((port) => endsWith(graph, port, 'softmax'));
  const boxesAt = 1 - scoresAt;
  if (scoresAt < 0 || probed[boxesAt].shape[2] !== 4 || !endsWith(graph, graph.outputs[boxesAt], 'exp'))
    return undefined;
  const columns = probed[scoresAt].shape[2];
  return {
    input: { mean: 127, scale: 1 / 128 },
    firstClass: 1,
    classCount: columns - 1,
    minConfidence: MIN_CONFIDENCE,
    decode(outputs, minConfidence) {
      const [scores, boxes] = [new Table(outputs[scoresAt].data, columns), new Table(outputs[boxesAt].data, 4)];
      const candidates: ObjectCandidate[] = [];
      for (let row = 0; row < scores.rows; row++) {
        const classId = scores.largestFrom(row, 1);
        const confidence = scores.at(row, classId);
        if (confidence >= minConfidence) candidates.push({ confidence, classId, bounds: boxes.boxAt(row) });
      }
      return suppressByClass(candidates, MOST_OVERLAP);
    },
  };
}

export function asSsd(evidence: Evidence): ObjectHead | undefined {
  return asList(evidence) ?? asPriors(evidence);
}
