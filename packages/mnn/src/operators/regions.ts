// Operators that work on flat tensors through strided regions.
import type { AttributesOf, Ref } from '@tensel/graph';
import { type DType, indicesTo, invalidModel, unsupported } from '@tensel/ops/internal';
import { dtypeOf, type Node, type Tagged, type Translator } from '../node.ts';
import type { Layout, RegionCommand } from '../parameters.ts';
import { typeOf } from '../schema.ts';
import { outputsOf, regionsOf } from '../tensor-list.ts';
import { filled } from './constants.ts';
import { binaryRowOf, unaryRows } from './elementwise.ts';

type Loop = AttributesOf<'regionLoop'>;
type Command = Loop['commands'][number];

const REGION_LENGTH = 11;
const LAYOUTS: Layout[] = ['NCHW', 'NHWC', 'NC4HW4'];

function describedRaster(node: Node, inputs: Ref[]): Tagged {
  const blob = node.description?.blob;
  const regions = regionsOf(node.op, node.descriptions);
  // With no regions anywhere, a Raster is a copy.
  if (!blob || regions.length === 0) return node.inputs[0];
  const copies = regions.map(({ size = [], source, target }) => ({
    size,
    source: { offset: source?.offset ?? 0, strides: source?.stride ?? [] },
    target: { offset: target?.offset ?? 0, strides: target?.stride ?? [] },
  }));
  return { ref: node.apply('raster', inputs, { shape: blob.dims ?? [], regions: copies }), layout: blob.layout };
}

function raster(node: Node, ...inputs: Ref[]): Tagged {
  const attributes = new Map(node.op.main.Extra?.attributes.map((attribute) => [attribute.key, attribute]));
  if (attributes.size === 0) return describedRaster(node, inputs);
  const numbers = attributes.get('region')?.list?.i ?? [];
  const regions = indicesTo(inputs.length).map((index) => {
    const region = numbers.slice(index * REGION_LENGTH, (index + 1) * REGION_LENGTH);
    const [source, target] = [0, 4].map((at) => ({ offset: region[at], strides: region.slice(at + 1, at + 4) }));
    return { source, target, size: region.slice(8) };
  });
  const ref = node.apply('raster', inputs, { shape: attributes.get('shape')?.list?.i ?? [], regions });
  return { ref, layout: LAYOUTS[attributes.get('format')?.i ?? -1] ?? node.layout };
}

function workOf(node: Node, { op }: RegionCommand, dtype: DType): Command['work'] {
  const { UnaryOp, BinaryOp } = op?.main ?? {};
  const type = op ? typeOf(op) : 'no operator';
  if (type === 'UnaryOp') return UnaryOp ? unaryRows[UnaryOp.opType] : 'copy';
  if (type === 'BinaryOp' && BinaryOp) return binaryRowOf(node, BinaryOp.opType, dtype);
  return type === 'MatMul' ? 'matmul' : unsupported(`a loop command with ${type}`);
}

/** The converter's While: commands on regions, with each tensor at its own step from turn to turn. */
export function regionLoop(node: Node): Tagged[] {
  const loop = node.parameters('LoopParam');
  const { inputIndexes = [], outputIndexes = [] } = node.op;
  const results = outputIndexes.map((index, place): Tagged => {
    const { blob = invalidModel('its results have no shapes') } =
      loop.descriptions[place] ?? node.descriptions.get(index) ?? {};
    return (
      node.tensors.get(index) ?? { ref: filled(node, 0, dtypeOf(blob.dataType), blob.dims ?? []), layout: blob.layout }
    );
  });
  const tensors = [...node.inputs, ...results];
  const indexes = [...inputIndexes, ...outputIndexes];
  const numbering = [...(loop.inputIndexes ?? []), ...(loop.outputIndexes ?? [])];
  if (numbering.length !== tensors.length) invalidModel('its tensors are not all numbered');
  const tensorAt = (index: number): number => {
    if (!numbering.includes(index)) invalidModel(`a command uses tensor ${index}, which the loop does not have`);
    // One tensor may be both an input and a result.
    return indexes.lastIndexOf(indexes[numbering.lastIndexOf(index)]);
  };
  const convert = (command: RegionCommand): Command => {
    const { indexes: used = [], iterIndexes = [], steps = [], views, size = [], fuse } = command;
    const operands = used.map((index, place) => ({
      tensor: tensorAt(index),
      offset: views[place].offset,
      strides: views[place].stride ?? [],
      step: steps[place] ?? 0,
      turnsFrom: iterIndexes[place] >= 0 ? tensorAt(iterIndexes[place]) : undefined,
    }));
    const { dtype } = tensors[operands[1].tensor].ref;
    const work = workOf(node, command, dtype);
    if (work === 'matmul') {
      // MNN takes the matrices to be dense, whatever their strides say.
      const { transposeA, transposeB } = command.op?.main.MatMul ?? {};
      const [rows, depth, columns] = size;
      const dense = [
        operands[0].strides[0] === 1 ? [1, 0, rows] : [columns, 0, 1],
        transposeA ? [1, rows, 0] : [depth, 1, 0],
        transposeB ? [0, 1, depth] : [0, columns, 1],
        [0, 0, 1],
      ];
      for (const [place, operand] of operands.entries()) operand.strides = dense[place];
    }
    return { work, size, operands, combine: fuse < 0 ? undefined : binaryRowOf(node, fuse, dtype) };
  };
  // Results start as zeros here, which is all that a first command without an operator asks for.
  const setup = loop.initCommands.filter(({ op }) => op).map((command) => convert({ ...command, fuse: -1 }));
  const attributes = { setup, commands: loop.commands.map(convert), turns: loop.loopNumber, isParallel: loop.parallel };
  const refs = node.applyAll(
    'regionLoop',
    tensors.map(({ ref }) => ref),
    attributes,
  );
  const places = outputsOf(node.op).map((index) => indexes.lastIndexOf(index));
  return places.map((place) => ({ ref: refs[place], layout: tensors[place].layout }));
}

export const regionTranslators = { Raster: raster } satisfies Record<string, Translator>;
