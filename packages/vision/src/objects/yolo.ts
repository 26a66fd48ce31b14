// The YOLO families. Each gives one table, with a row for each cell of its grids or for each object that it has chosen.
import { allNodesOf } from '@tensel/graph/internal';
import { sameShape } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Size } from '@tensel/sampler';
import { type Bounds, boundsAround, surestFirst } from '../candidates.ts';
import { endsWith } from '../picture-model.ts';
import {
  type Evidence,
  inShares,
  isProbability,
  type ObjectCandidate,
  type ObjectHead,
  suppressByClass,
} from './head.ts';
import { Table } from './table.ts';

interface Family {
  input: PictureToTensorOptions;
  /** Whether a column of objectness stands between the box and the classes, and multiplies their scores. */
  hasObjectness: boolean;
  /** Its makers' threshold of suppression. */
  mostOverlap: number;
}

const ULTRALYTICS_INPUT: PictureToTensorOptions = { fit: 'letterbox', pad: 114, scale: 1 / 255 };
const V5: Family = { input: ULTRALYTICS_INPUT, hasObjectness: true, mostOverlap: 0.45 };
const V8: Family = { input: ULTRALYTICS_INPUT, hasObjectness: false, mostOverlap: 0.7 };
const YOLOX: Family = {
  input: { fit: 'letterbox', align: 'top-left', pad: 114, channels: 'bgr' },
  hasObjectness: true,
  mostOverlap: 0.45,
};

const MIN_CONFIDENCE = 0.25;
/** The usual grids, those of the P6 and P2 models, and those of the tiny ones. */
const STRIDES = [
  [8, 16, 32],
  [8, 16, 32, 64],
  [4, 8, 16, 32],
  [16, 32],
];
const V5_ANCHORS_PER_CELL = 3;
/** Left, top, right, bottom, score, class. */
const LIST_COLUMNS = 6;

type Cell = [column: number, row: number, stride: number];

/** The cells of the grids that have so many together, from the finest grid on. */
function cellsOf([width, height]: Size, count: number): Cell[] | undefined {
  const countAt = (stride: number): number => Math.ceil(width / stride) * Math.ceil(height / stride);
  const strides = STRIDES.find((each) => each.reduce((sum, stride) => sum + countAt(stride), 0) === count);
  return strides?.flatMap((stride) => {
    const columns = Math.ceil(width / stride);
    return Array.from({ length: countAt(stride) }, (_, at): Cell => [at % columns, Math.floor(at / columns), stride]);
  });
}

function isOnGrids(size: Size, rows: number): boolean {
  return [rows, rows / V5_ANCHORS_PER_CELL].some((count) => cellsOf(size, count));
}

const meanOf = (values: Float32Array): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Whether the centres are places in the input, in pixels or in shares. YOLOX leaves them as offsets from their cells. */
function hasDecodedCentres(table: Table, cells: readonly Cell[]): boolean {
  const finest = table.column(1).subarray(0, cells.findLastIndex(([, , stride]) => stride === cells[0][2]) + 1);
  const middle = finest.length >> 1;
  return meanOf(finest.subarray(middle)) - meanOf(finest.subarray(0, middle)) > 0.25;
}

/** `cells` are given if the boxes are offsets from them, with the logarithms of their sizes. */
function gridHead(
  family: Family,
  { size }: Evidence,
  at: number,
  shape: TableShape,
  cells?: readonly Cell[],
): ObjectHead {
  const firstScore = family.hasObjectness ? 5 : 4;
  const boundsAt = (table: Table, row: number): Bounds => {
    const [x, y, width, height] = table.boxAt(row);
    if (!cells) return boundsAround(x, y, width, height);
    const [across, down, stride] = cells[row];
    return boundsAround(
      (x + across) * stride,
      (y + down) * stride,
      Math.exp(width) * stride,
      Math.exp(height) * stride,
    );
  };
  return {
    input: family.input,
    minConfidence: MIN_CONFIDENCE,
    classCount: shape.columns - firstScore,
    decode(outputs, minConfidence) {
      const table = new Table(outputs[at].data, shape.columns, shape.isTransposed);
      const candidates: ObjectCandidate[] = [];
      for (let row = 0; row < table.rows; row++) {
        const objectness = family.hasObjectness ? table.at(row, 4) : 1;
        if (objectness < minConfidence) continue;
        const best = table.largestFrom(row, firstScore);
        const confidence = objectness * table.at(row, best);
        if (confidence >= minConfidence) {
          candidates.push({ confidence, classId: best - firstScore, bounds: boundsAt(table, row) });
        }
      }
      return inShares(suppressByClass(candidates, family.mostOverlap), size);
    },
  };
}

/** The end-to-end heads of v10 and later, and exports with their own suppression. Rows of zeros fill the list. */
function listHead({ size, classCount }: Evidence, at: number): ObjectHead {
  return {
    input: ULTRALYTICS_INPUT,
    minConfidence: MIN_CONFIDENCE,
    classCount,
    decode(outputs, minConfidence) {
      const table = new Table(outputs[at].data, LIST_COLUMNS);
      const candidates = Array.from({ length: table.rows }, (_, row) => ({
        confidence: table.at(row, 4),
        classId: Math.round(table.at(row, 5)),
        bounds: table.boxAt(row),
      }));
      return inShares(surestFirst(candidates.filter(({ confidence }) => confidence >= minConfidence)), size);
    },
  };
}

interface TableShape {
  columns: number;
  isTransposed: boolean;
}

/** Boxes outnumber classes, unless the input is tiny or the classes are thousands. */
function tableShapeOf(size: Size, [, first, second]: readonly number[]): TableShape {
  const [isFirstOnGrids, isSecondOnGrids] = [first, second].map((rows) => isOnGrids(size, rows));
  const isTransposed = isFirstOnGrids === isSecondOnGrids ? second > first : isSecondOnGrids;
  return { columns: isTransposed ? first : second, isTransposed };
}

function isList({ graph, size, probed }: Evidence, at: number): boolean {
  const { shape, data } = probed[at];
  if (shape[2] !== LIST_COLUMNS || !new Table(data, LIST_COLUMNS).column(4).every(isProbability)) return false;
  const selects = allNodesOf(graph).some(({ operator }) => operator === 'topK' || operator === 'nonMaxSuppression');
  return selects || (!isOnGrids(size, shape[1]) && new Table(data, LIST_COLUMNS).column(5).every(Number.isInteger));
}

/** For a table whose boxes are decoded. */
function familyOf({ graph, size, classCount }: Evidence, at: number, table: Table, isTransposed: boolean): Family {
  if (cellsOf(size, table.rows / V5_ANCHORS_PER_CELL)) return V5;
  if (isTransposed || classCount === table.columns - 4) return V8;
  if (endsWith(graph, graph.outputs[at], 'exp')) return YOLOX;
  // v6 fills its column of objectness with ones. Without one, a row for each cell is v8 transposed.
  const isV6 = table.column(4).every((objectness) => objectness > 0.95);
  return isV6 || classCount === table.columns - 5 || !cellsOf(size, table.rows) ? V5 : V8;
}

export function asYolo(evidence: Evidence): ObjectHead | undefined {
  const { size, probed, classCount } = evidence;
  // Older exports of v5 give the raw grids beside the table, and those of v9 a second table.
  const at = probed.findIndex(({ shape }) => shape.length === 3 && shape[0] === 1);
  if (at < 0 || probed.some(({ shape }) => shape.length === 3 && !sameShape(shape, probed[at].shape))) return undefined;
  if (isList(evidence, at)) return listHead(evidence, at);

  const shape = tableShapeOf(size, probed[at].shape);
  const table = new Table(probed[at].data, shape.columns, shape.isTransposed);
  if (table.columns < 5) return undefined;
  for (let column = 4; column < table.columns; column++) {
    if (!table.column(column).every(isProbability)) return undefined;
  }
  const fitsNames = classCount === table.columns - 4 || classCount === table.columns - 5;
  const spansPixels = table.column(0).some((x) => x > size[0] / 8);
  if (!isOnGrids(size, table.rows) && !fitsNames && !spansPixels) return undefined;

  const cells = cellsOf(size, table.rows);
  const isRaw = cells && !shape.isTransposed && !spansPixels && !hasDecodedCentres(table, cells);
  const head =
    isRaw && classCount !== table.columns - 4
      ? gridHead(YOLOX, evidence, at, shape, cells)
      : gridHead(familyOf(evidence, at, table, shape.isTransposed), evidence, at, shape);
  return head.classCount === 0 ? undefined : head;
}
