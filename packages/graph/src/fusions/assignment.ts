// PyTorch exports `x[:, :, :, :n] = y`, as its masks have it, as a scatter with every element's coordinates listed.

import { indicesTo } from '@tensel/ops/internal';
import type { GraphNode, Ref } from '../graph.ts';
import { isSame } from '../shapes/formula.ts';
import { axesOf, axisIn, numbersOf } from '../shapes/rules.ts';
import type { Fusion, Site } from './fusion.ts';
import { capture, made, scalarOf } from './match.ts';

/** Whether a tensor's elements, in order, are 0, 1, 2 and so on. */
function countsUp(ref: Ref | undefined, site: Site): boolean {
  const { operator, inputs = [] } = site.makerOf(ref) ?? {};
  const [first, second, third, , steps] = inputs;
  switch (operator) {
    case 'range':
      return scalarOf(first) === 0 && scalarOf(third) === 1;
    case 'slice':
      return (
        site.analysis.shapeOf(first)?.length === 1 &&
        scalarOf(second) === 0 &&
        (!steps || scalarOf(steps) === 1) &&
        countsUp(first, site)
      );
    case 'reshape':
    case 'unsqueeze':
      return countsUp(first, site);
    default:
      return numbersOf(ref)?.every((value, index) => value === index) ?? false;
  }
}

/** Whether `part` is `[...grid, 1]` and holds each place's own coordinate along an axis of the grid. */
function isCoordinate(part: Ref | undefined, axis: number, rank: number, site: Site): boolean {
  const [grid, added] = site.madeBy(part, 'unsqueeze')?.inputs ?? [];
  const line = site.madeBy(grid, 'expand')?.inputs[0];
  const [gridShape, lineShape] = [grid, line].map((ref) => site.analysis.shapeOf(ref));
  if (gridShape?.length !== rank || !lineShape || axesOf(added, rank + 1)?.join() !== `${rank}`) return false;
  const sizes = indicesTo(rank).map((each) => lineShape[each - rank + lineShape.length] ?? 1);
  return sizes.every((size, each) => isSame(size, each === axis ? gridShape[axis] : 1)) && countsUp(line, site);
}

export const assignmentFusion: Fusion = {
  name: 'slice assignment',
  roots: ['scatterND'],
  pattern: made(
    'scatterND',
    capture('x'),
    capture('indices', made('concat', made('unsqueeze', made('expand')))),
    capture('updates'),
  ),
  rewrite({ x, indices, updates }, site) {
    const { inputs, attributes } = site.makerOf(indices) as GraphNode;
    const rank = inputs.length;
    const isGrid =
      axisIn(attributes.axis as number, rank + 1) === rank &&
      inputs.every((part, axis) => isCoordinate(part, axis, rank, site));
    if (!isGrid || site.analysis.shapeOf(x)?.length !== rank)
      return "its indices are not those of a slice from each axis's start";
    return (site.root.attributes.operation ?? 'replace') === 'replace'
      ? site.emit('assignCorner', [x, updates])
      : 'it combines values';
  },
};
