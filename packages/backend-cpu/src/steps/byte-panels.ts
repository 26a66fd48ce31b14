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
  sameLayout,
  sliceAxis,
  type View,
} from '@tensel/ir/internal';
import { denseStrides, sizeOf, type TensorData } from '@tensel/ops/internal';
import type { Form } from '../runtime/constants.ts';
import { scheduleCopy } from './elements.ts';
import { kernelForm, PIECE_BYTES } from './packing.ts';
import { PanelLayout, type Panels } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { panelTile } from './tiles.ts';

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

function unpack(layout: BytePanelLayout, packed: TensorData): TensorData {
  const { format, length } = layout.ofBytes.weights.storage;
  const elements = new formats[format].array(length);
  for (const { source, bytes, lanes, target } of layout.pieces(PIECE_BYTES)) {
    const dense = new Uint8Array(bytes.storage.length);
    copyElements(packed, target, new (layout.perLane === 2 ? Uint16Array : Int32Array)(dense.buffer), lanes);
    copyElements(dense, bytes, elements, source);
  }
  return elements;
}

function schedulePiece(schedule: Schedule, { source, bytes, lanes, target }: Piece): void {
  const isReady = sameLayout(source, bytes);
  const address = schedule.addressOf(isReady ? source : denseView(schedule.temporary('u8', bytes.storage.length), []));
  for (const view of [bytes, lanes]) schedule.placeAt(view.storage, address);
  if (!isReady) scheduleCopy(schedule, source, bytes);
  schedule.barrier();
  scheduleCopy(schedule, lanes, target);
}

function bytePanelForm(schedule: Schedule, layout: BytePanelLayout): Form {
  const form = kernelForm(schedule, layout.ofLanes, (packing) => {
    for (const piece of layout.pieces(PIECE_BYTES, packing.output)) {
      schedulePiece(packing.schedule, { ...piece, source: packing.stage(piece.source) });
    }
  });
  return { ...form, restore: isPermutation(layout.ofBytes.weights) ? (packed) => unpack(layout, packed) : undefined };
}

/** As `packPanels`. The bytes that pad a column may hold anything. */
export function packBytePanels(schedule: Schedule, weights: View, columnAxis: number, perLane: 2 | 4): Panels {
  const { target } = schedule;
  const { columns } = panelTile(target, weights.shape[columnAxis], `i8x${perLane}`);
  const layout = new BytePanelLayout(weights, columnAxis, perLane, columns, target.lanes);
  const { ofBytes, ofLanes } = layout;
  const { constant } = weights.storage;
  if (constant) {
    return ofLanes.panelsAt(
      schedule.packed(constant, `bytes ${perLane} ${ofBytes.key}`, () => bytePanelForm(schedule, layout)),
    );
  }
  const storage = schedule.temporary(ofLanes.format, ofLanes.length);
  for (const piece of layout.pieces(Infinity, storage)) schedulePiece(schedule, piece);
  return ofLanes.panelsAt(schedule.addressOf(denseView(storage, ofLanes.shape)));
}
