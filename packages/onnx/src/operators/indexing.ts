import type { AttributesOf } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

const scattering = (node: OnnxNode): AttributesOf<'scatterND'> => ({
  operation: node.choice('reduction', { none: 'replace', add: 'sum', mul: 'product', max: 'max', min: 'min' }),
});

const scatterElements: Conversion = (node, inputs) =>
  node.apply('scatterElements', inputs, { ...scattering(node), axis: node.number('axis', 0) });

export const indexingConversions: Conversions = {
  Gather: (node, inputs) => node.apply('gather', inputs, { axis: node.number('axis', 0) }),
  GatherElements: (node, inputs) => node.apply('gatherElements', inputs, { axis: node.number('axis', 0) }),
  GatherND: (node, inputs) => node.apply('gatherND', inputs, { batchAxes: node.number('batch_dims', 0) }),
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: (node, inputs) => node.apply('scatterND', inputs, scattering(node)),
};
