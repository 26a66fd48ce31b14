// Weights are read in panels: a few columns side by side, for the whole depth. The last panel moves back to end on
// the last column, as the kernels' last tile does. The layout is described once, as copies between views.
import { narrowSingles } from '@tensel/formats/internal';
import {
  copyElements,
  createStorage,
  denseView,
  type Format,
  formats,
  isPermutation,
  layoutKey,
  memoryOrder,
  rearrange,
  type Storage,
  sliceAxis,
  type View,
  widthOf,
} from '@tensel/ir/internal';
import { sizeOf, type TensorData } from '@tensel/ops/internal';
import type { Address } from '../kernels/address.ts';
import type { Form } from '../runtime/constants.ts';
import { scheduleCopy } from './elements.ts';
import { kernelForm, type Packing, PIECE_BYTES } from './packing.ts';
import { type Schedule, split } from './schedule.ts';

export interface Panels {
  readonly address: Address;
  /** The columns in a panel. */
  readonly width: number;
  readonly panelBytes: number;
  readonly matrixBytes: number;
}

/** How matrices `[...matrices, columns, ...depth]` lie as panels, in float32 or in their own format. */
export class PanelLayout {
  /** The columns in a panel. */
  readonly width: number;
  /** The same, rounded up to whole vectors. */
  readonly paddedWidth: number;
  /** `[...matrices, panels, ...depth, paddedWidth]` */
  readonly shape: readonly number[];
  readonly length: number;

  constructor(
    readonly weights: View,
    readonly columnAxis: number,
    widest: number,
    lanes: number,
    readonly format: Format = 'f32',
  ) {
    const columns = weights.shape[columnAxis];
    this.width = Math.min(widest, columns);
    this.paddedWidth = Math.ceil(this.width / lanes) * lanes;
    this.shape = [...weights.shape.with(columnAxis, Math.ceil(columns / this.width)), this.paddedWidth];
    this.length = sizeOf(this.shape);
  }

  get isPadded(): boolean {
    return this.width < this.paddedWidth;
  }

  /** Equal for layouts that put the same elements of a storage in the same places. */
  get key(): string {
    return `${this.format} ${this.columnAxis} ${this.width} ${layoutKey(this.weights)}`;
  }

  /** The copies that pack the weights into a storage. They leave its padding as it is. */
  copies(storage: Storage = createStorage(this.format, this.length)): [source: View, target: View][] {
    const { weights, columnAxis, width } = this;
    const { shape, strides } = weights;
    const columns = shape[columnAxis];
    const packed = sliceAxis(denseView(storage, this.shape), shape.length, 0, width);
    const copyOf = (firstColumn: number, firstPanel: number, count: number): [View, View] => [
      rearrange(
        weights,
        [...shape.with(columnAxis, count), width],
        [...strides.with(columnAxis, width * strides[columnAxis]), strides[columnAxis]],
        weights.offset + firstColumn * strides[columnAxis],
      ),
      sliceAxis(packed, columnAxis, firstPanel, count),
    ];
    const wholePanels = Math.floor(columns / width);
    const whole = copyOf(0, 0, wholePanels);
    return columns % width === 0 ? [whole] : [whole, copyOf(columns - width, wholePanels, 1)];
  }

  panelsAt(address: Address): Panels {
    const panelBytes = widthOf(this.format) * sizeOf(this.shape.slice(this.columnAxis + 1));
    return { address, width: this.width, panelBytes, matrixBytes: panelBytes * this.shape[this.columnAxis] };
  }
}

function unpack(layout: PanelLayout, packed: TensorData): TensorData {
  const { format, length } = layout.weights.storage;
  const elements = new formats[layout.format].array(length);
  for (const [source, target] of layout.copies()) copyElements(packed, target, elements, source);
  return format === layout.format ? elements : narrowSingles(elements as Float32Array);
}

/** Cuts the source's outermost axis, so that the pieces are mostly runs of memory. A panel's columns stay together. */
function packInPieces(packing: Packing, source: View, target: View): void {
  const { shape } = source;
  const axis = memoryOrder(source).find((each) => shape[each] > 1 && each < shape.length - 1) ?? 0;
  const most = Math.ceil((shape[axis] * PIECE_BYTES) / (widthOf(source.storage.format) * sizeOf(shape)));
  if (most >= shape[axis]) {
    scheduleCopy(packing.schedule, packing.stage(source), target);
    return;
  }
  for (const { start, count } of split(shape[axis], shape[axis] / most)) {
    packInPieces(packing, sliceAxis(source, axis, start, count), sliceAxis(target, axis, start, count));
  }
}

export function panelForm(schedule: Schedule, layout: PanelLayout): Form {
  const form = kernelForm(schedule, layout, (packing) => {
    for (const [source, target] of layout.copies(packing.output)) packInPieces(packing, source, target);
  });
  return { ...form, restore: isPermutation(layout.weights) ? (packed) => unpack(layout, packed) : undefined };
}

/**
 * Packs matrices `[...matrices, columns, ...depth]`: once for the model if they are constant, or else in tasks, which
 * the caller must wait for.
 */
export function packPanels(
  schedule: Schedule,
  weights: View,
  columnAxis: number,
  widest: number,
  format: Format = 'f32',
): Panels {
  const layout = new PanelLayout(weights, columnAxis, widest, schedule.target.lanes, format);
  const { constant } = weights.storage;
  if (constant)
    return layout.panelsAt(schedule.packed(constant, `panels ${layout.key}`, () => panelForm(schedule, layout)));
  const storage = schedule.temporary(format, layout.length);
  for (const [source, target] of layout.copies(storage)) scheduleCopy(schedule, source, target);
  return layout.panelsAt(schedule.addressOf(denseView(storage, layout.shape)));
}
