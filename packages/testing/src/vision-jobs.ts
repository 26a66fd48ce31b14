// A drawn person and a tiny detector, for trying the jobs on pictures with no outside data.
import { join, messageField, OnnxWriter, stringField } from './onnx-writer.ts';

/** Head and shoulders, 256 pixels a side. The eyes are at (109, 104) and (147, 104), and the mouth at (128, 147). */
export const PORTRAIT_SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256">
  <radialGradient id="skin"><stop offset="0.5" stop-color="#e9b596"/><stop offset="1" stop-color="#bf8564"/></radialGradient>
  <filter id="soft"><feGaussianBlur stdDeviation="0.8"/></filter>
  <rect width="256" height="256" fill="#cfd8dc"/>
  <g filter="url(#soft)">
    <ellipse cx="128" cy="88" rx="52" ry="54" fill="#3b2616"/>
    <rect x="107" y="150" width="42" height="50" fill="#c48d6c"/>
    <path d="M20 260Q24 200 102 184Q128 212 154 184Q232 200 236 260Z" fill="#27406b"/>
    <ellipse cx="128" cy="113" rx="44" ry="57" fill="url(#skin)"/>
    <path d="M82 92Q90 44 128 48Q166 44 174 92Q150 66 128 70Q106 66 82 92Z" fill="#3b2616"/>
    <path d="M97 94Q108 88 119 93M137 93Q148 88 159 94" fill="none" stroke="#3b2616" stroke-width="3.5"/>
    <g fill="#f4eee8" stroke="#53382a"><ellipse cx="109" cy="104" rx="9" ry="4.5"/><ellipse cx="147" cy="104" rx="9" ry="4.5"/></g>
    <g fill="#2c1c12"><circle cx="109" cy="104" r="4.5"/><circle cx="147" cy="104" r="4.5"/></g>
    <path d="M124 106Q122 120 118 128Q128 135 138 128" fill="none" stroke="#a96f52" stroke-width="2.5"/>
    <path d="M111 145Q128 140 145 145Q128 158 111 145Z" fill="#a8504c"/>
  </g>
</svg>`;

const SIDE = 64;
const CELL = 16;
const METADATA_FIELD = 14;

/**
 * An ONNX file with the input, output and metadata of YOLOv8, at 64 pixels. It finds the cells of its middle grid, 16 pixels a
 * side, that are red or blue. `names` is a Python dictionary.
 */
export function colorDetector(names = "{0: 'red', 1: 'blue'}"): Uint8Array {
  const writer = new OnnxWriter();
  const images = writer.input('images', 'float32', [1, 3, SIDE, SIDE]);
  const colors = writer.node('Relu', [
    writer.node('Conv', [images, writer.floats([1, -1, -1, -1, -1, 1], [2, 3, 1, 1])]),
  ]);
  const cells = writer.node('AveragePool', [colors], { kernel_shape: [CELL, CELL], strides: [CELL, CELL] });
  const [finer, own, coarser] = [8, CELL, 32].map((stride) => (SIDE / stride) ** 2);
  const scores = writer.node('Pad', [
    writer.node('Reshape', [cells, writer.integers([1, 2, own])]),
    writer.integers([0, 0, finer, 0, 0, coarser]),
  ]);
  const count = finer + own + coarser;
  const boxes = new Float32Array(4 * count).fill(CELL);
  for (let cell = 0; cell < own; cell++) {
    boxes[finer + cell] = ((cell % (SIDE / CELL)) + 0.5) * CELL;
    boxes[count + finer + cell] = (Math.floor(cell / (SIDE / CELL)) + 0.5) * CELL;
  }
  const file = writer.output(writer.node('Concat', [writer.floats(boxes, [1, 4, count]), scores], { axis: 1 })).bytes();
  const metadata = messageField(METADATA_FIELD, stringField(1, 'names'), stringField(2, names));
  return join([file, ...metadata]);
}

/** 128x64 pixels, in which `colorDetector` finds red from (32, 0) to (64, 32), and less surely blue from (96, 32) on. */
export const SQUARES_SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="128" height="64">
  <rect width="128" height="64" fill="white"/>
  <rect x="32" width="32" height="32" fill="#f00"/>
  <rect x="96" y="32" width="32" height="32" fill="#00c"/>
</svg>`;
