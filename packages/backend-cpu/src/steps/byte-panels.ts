// Panels whose lanes each hold two or four bytes that follow each other in a column. No strides say that of any matrix, so
// the columns are first made dense and padded to whole lanes, and then packed as if their elements were that wide.
import {
  copyElements,
  createStorage,
  createView,
  denseView,
  formats,
  isPermutation,
  type Storage,
  sliceAxis,
  type View,
} from '@tensel/ir/internal';
import { denseStrides, sizeOf, type TensorData } from '@tensel/ops/internal';
import type { Form } from '../runtime/constants.ts';
import { scheduleCopy } from './elements.ts';
import { PanelLayout, type Panels } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { PAIR_TEMPORARIES, panelTile } from './tiles.ts';

const BYTES_PER_PIECE = 2 ** 16;

/** Some panels' way from `source` to `target`. `bytes` and `lanes` are two views of the same dense columns. */
interface Piece {
  readonly source: View;
  readonly bytes: View;
  readonly lanes: View;
  readonly target: View;
}

class BytePanelLayout {
  readonly ofBytes: PanelLayout;
  readonly ofLanes: PanelLayout;

  constructor(
    weights: View,
    columnAxis: number,
    readonly perLane: 2 | 4,
    widest: number,
    lanes: number,
  ) {
    const { shape } = weights;
    const dense = [...shape.slice(0, columnAxis + 1), Math.ceil(sizeOf(shape.slice(columnAxis + 1)) / perLane)];
    const format = perLane === 2 ? 'u16' : 'i32';
    this.ofBytes = new PanelLayout(weights, columnAxis, widest, lanes);
    this.ofLanes = new PanelLayout(
      denseView(createStorage(format, sizeOf(dense)), dense),
      columnAxis,
      widest,
      lanes,
      format,
    );
  }

  *pieces(bytesPerPiece: number, storage?: Storage): Generator<Piece> {
    const { perLane } = this;
    const { columnAxis, width, format, shape } = this.ofLanes;
    const depth = shape[columnAxis + 1];
    const panelBytes = sizeOf(shape.slice(0, columnAxis)) * width * depth * perLane;
    const most = Math.min(shape[columnAxis], Math.ceil(bytesPerPiece / panelBytes));
    const targets = this.ofLanes.copies(storage);
    for (const [index, [from]] of this.ofBytes.copies().entries()) {
      for (let first = 0; first < from.shape[columnAxis]; first += most) {
        const count = Math.min(most, from.shape[columnAxis] - first);
        const [source, target] = [from, targets[index][1]].map((view) => sliceAxis(view, columnAxis, first, count));
        const outer = denseStrides(target.shape).slice(0, -2);
        const length = sizeOf(target.shape);
        const strides = [
          ...outer.map((stride) => stride * perLane),
          ...denseStrides(source.shape.slice(columnAxis + 1, -1)),
          depth * perLane,
        ];
        yield {
          source,
          bytes: createView(createStorage(source.storage.format, length * perLane), source.shape, strides, 0),
          lanes: createView(createStorage(format, length), target.shape, [...outer, 1, depth], 0),
          target,
        };
      }
    }
  }
}

/** The pieces, each with the two arrays that its dense columns lie in. */
function* stagedPieces(layout: BytePanelLayout): Generator<[Piece, bytes: TensorData, lanes: TensorData]> {
  let buffer: ArrayBuffer | undefined;
  for (const piece of layout.pieces(BYTES_PER_PIECE)) {
    // The first is the largest.
    buffer ??= new ArrayBuffer(piece.bytes.storage.length);
    yield [piece, new Uint8Array(buffer), layout.perLane === 2 ? new Uint16Array(buffer) : new Int32Array(buffer)];
  }
}

function bytePanelForm(layout: BytePanelLayout): Form {
  const { weights } = layout.ofBytes;
  const { format, length, width, paddedWidth } = layout.ofLanes;
  const restore = (packed: TensorData): TensorData => {
    const elements = new formats[weights.storage.format].array(weights.storage.length);
    for (const [piece, bytes, lanes] of stagedPieces(layout)) {
      copyElements(packed, piece.target, lanes, piece.lanes);
      copyElements(bytes, piece.bytes, elements, piece.source);
    }
    return elements;
  };
  return {
    format,
    length,
    *write(source, target) {
      if (width < paddedWidth) (target() as Int32Array).fill(0);
      for (const [piece, bytes, lanes] of stagedPieces(layout)) {
        copyElements(source, piece.source, bytes, piece.bytes);
        copyElements(lanes, piece.lanes, target(), piece.target);
        yield;
      }
    },
    restore: isPermutation(weights) ? restore : undefined,
  };
}

/** As `packPanels`. The bytes that pad a column may hold anything. */
export function packBytePanels(schedule: Schedule, weights: View, columnAxis: number, perLane: 2 | 4): Panels {
  const { target } = schedule;
  const { columns } = panelTile(target, weights.shape[columnAxis], perLane === 2 ? PAIR_TEMPORARIES : 0);
  const layout = new BytePanelLayout(weights, columnAxis, perLane, columns, target.lanes);
  const { ofBytes, ofLanes } = layout;
  const { constant } = weights.storage;
  if (constant) {
    return ofLanes.panelsAt(schedule.packed(constant, `bytes ${perLane} ${ofBytes.key}`, () => bytePanelForm(layout)));
  }
  const storage = schedule.temporary(ofLanes.format, ofLanes.length);
  const pieces = [...layout.pieces(Infinity, storage)];
  for (const { source, bytes, lanes } of pieces) {
    const address = schedule.addressOf(denseView(schedule.temporary('u8', bytes.storage.length), []));
    for (const view of [bytes, lanes]) schedule.placeAt(view.storage, address);
    scheduleCopy(schedule, source, bytes);
  }
  schedule.barrier();
  for (const { lanes, target } of pieces) scheduleCopy(schedule, lanes, target);
  return ofLanes.panelsAt(schedule.addressOf(denseView(storage, ofLanes.shape)));
}
