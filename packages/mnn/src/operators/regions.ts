// Operators that work on flat tensors through strided regions.
import type { AttributesOf, Ref } from '@tensel/graph';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { type DType, invalidModel, unsupported } from '@tensel/ops/internal';
import { outputsOf, parametersOf, regionsAt, typeOf } from '../net.ts';
import type { Node, TaggedRef, Translators } from '../node.ts';
import {
  Attribute,
  Binary,
  Blob,
  Command,
  Description,
  Extra,
  List,
  Loop,
  MatMul,
  Operator,
  Region,
  Tag,
  View,
} from '../slots.ts';
import { DataType, dtypeOf, LAYOUTS, layoutIn } from '../types.ts';
import { binaryRowOf, unaryRowOf } from './elementwise.ts';

type LoopCommand = AttributesOf<'regionLoop'>['commands'][number];

const REGION_LENGTH = 11;

function viewOf(view: Table | undefined): { offset: number; strides: readonly number[] } {
  return { offset: view?.int(View.offset) ?? 0, strides: view?.ints(View.strides) ?? [] };
}

/** A static model keeps the regions of a Raster with its result or, if it is old, with its one input. */
function describedRaster(node: Node, inputs: Ref[]): TaggedRef {
  const blob = node.description?.table(Description.blob);
  const stored = [node.op.outputs, node.op.table.ints(Operator.inputs) ?? []]
    .map(([index]) => regionsAt(node.scope.list.descriptions, index))
    .find((list) => list.length > 0);
  // With no regions anywhere, a Raster is a copy.
  if (!blob || !stored) return node.inputs[0];
  const regions = stored.map((region) => ({
    source: viewOf(region.table(Region.source)),
    target: viewOf(region.table(Region.target)),
    size: region.ints(Region.size) ?? [],
  }));
  const ref = node.apply('raster', inputs, { shape: blob.ints(Blob.dims) ?? [], regions });
  return { ref, layout: layoutIn(blob, Blob.layout) };
}

function workOf(node: Node, op: Table | undefined, dtype: DType): LoopCommand['work'] {
  const type = op ? typeOf(op) : 'no operator';
  const unary = op && parametersOf(op, Tag.Unary);
  const binary = op && parametersOf(op, Tag.Binary);
  if (type === 'UnaryOp') return unary ? unaryRowOf(unary) : 'copy';
  if (type === 'BinaryOp' && binary) return binaryRowOf(node, binary.int(Binary.opType), dtype);
  return type === 'MatMul' ? 'matmul' : unsupported(`a loop command with ${type}`);
}

/** The converter's While: commands on regions, with each tensor at its own step from one iteration to the next. */
export function regionLoop(node: Node): TaggedRef[] {
  const { op, scope } = node;
  const loop = node.parameters(Tag.Loop);
  const results = op.outputs.map((index, place): TaggedRef => {
    const description = loop.tables(Loop.descriptions)[place] ?? scope.list.descriptions.get(index);
    const blob = description?.table(Description.blob) ?? invalidModel('its results have no shapes');
    const ref = node.filled(0, dtypeOf(blob.int(Blob.dataType, DataType.float)), blob.ints(Blob.dims) ?? []);
    return scope.tensors.get(index) ?? { ref, layout: layoutIn(blob, Blob.layout) };
  });
  const tensors = [...node.inputs, ...results];
  const indexes = [...op.inputs, ...op.outputs];
  const numbering = [Loop.inputs, Loop.outputs].flatMap((slot) => loop.ints(slot) ?? []);
  if (numbering.length !== tensors.length) invalidModel('its tensors are not all numbered');
  const tensorAt = (index: number): number => {
    if (!numbering.includes(index)) invalidModel(`a command uses tensor ${index}, which the loop does not have`);
    // One tensor may be both an input and a result.
    return indexes.lastIndexOf(indexes[numbering.lastIndexOf(index)]);
  };
  const convert = (command: Table, fuse: number): LoopCommand => {
    const [used, iterationSources, steps, size] = [
      Command.indexes,
      Command.iterIndexes,
      Command.steps,
      Command.size,
    ].map((slot) => command.ints(slot) ?? []);
    const operands = used.map((index, place) => ({
      ...viewOf(command.tables(Command.views)[place] ?? invalidModel('a command lacks a view')),
      tensor: tensorAt(index),
      step: steps[place] ?? 0,
      turnsFrom: iterationSources[place] >= 0 ? tensorAt(iterationSources[place]) : undefined,
    }));
    const { dtype } = tensors[operands[1].tensor].ref;
    const inner = command.table(Command.op);
    const work = workOf(node, inner, dtype);
    if (work === 'matmul') {
      // MNN takes the matrices to be dense, whatever their strides say.
      const fields = parametersOf(inner as Table, Tag.MatMul);
      const [rows, depth, columns] = size;
      const dense = [
        operands[0].strides[0] === 1 ? [1, 0, rows] : [columns, 0, 1],
        fields?.flag(MatMul.transposeA) ? [1, rows, 0] : [depth, 1, 0],
        fields?.flag(MatMul.transposeB) ? [0, 1, depth] : [0, columns, 1],
        [0, 0, 1],
      ];
      for (const [place, operand] of operands.entries()) operand.strides = dense[place];
    }
    return { work, size, operands, combine: fuse < 0 ? undefined : binaryRowOf(node, fuse, dtype) };
  };
  // Results start as zeros here, which is all that a first command without an operator asks for.
  const setup = loop.tables(Loop.initCommands).filter((command) => command.table(Command.op));
  const given = tensors.map(({ ref }) => ref);
  const refs = node.applyAll('regionLoop', given, {
    setup: setup.map((command) => convert(command, -1)),
    commands: loop.tables(Loop.commands).map((command) => convert(command, command.int(Command.fuse, -1))),
    turns: loop.int(Loop.iterations),
    isParallel: loop.flag(Loop.parallel, true),
  });
  const places = outputsOf(op).map((index) => indexes.lastIndexOf(index));
  return places.map((place) => ({ ref: refs[place], layout: tensors[place].layout }));
}

export const regionTranslators: Translators = {
  Raster(node, ...inputs) {
    const attributes = node.optional(Tag.Extra)?.tables(Extra.attributes);
    if (!attributes?.length) return describedRaster(node, inputs);
    const named = (key: string): Table | undefined => attributes.findLast((each) => each.string(Attribute.key) === key);
    const [numbers, shape] = ['region', 'shape'].map((key) => named(key)?.table(Attribute.list)?.ints(List.ints) ?? []);
    const regions = inputs.map((_, index) => {
      const region = numbers.slice(index * REGION_LENGTH, (index + 1) * REGION_LENGTH);
      return {
        source: { offset: region[0], strides: region.slice(1, 4) },
        target: { offset: region[4], strides: region.slice(5, 8) },
        size: region.slice(8),
      };
    });
    const layout = LAYOUTS.slice(0, 3)[named('format')?.int(Attribute.int) ?? -1] ?? node.layout;
    return { ref: node.apply('raster', inputs, { shape, regions }), layout };
  },
};
