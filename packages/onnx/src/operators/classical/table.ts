import type { Conversions, OnnxNode } from '../../node.ts';
import { categoryConversions } from './categories.ts';
import type { Ensemble } from './ensembles.ts';
import { featureConversions } from './features.ts';
import { linearConversions } from './linear.ts';
import { svmConversions } from './svm.ts';
import { treeConversions } from './trees.ts';

/** The operators of the domain `ai.onnx.ml`. */
export function classicalConversions(ensembleOf: (node: OnnxNode) => Ensemble): Conversions {
  return {
    ...treeConversions(ensembleOf),
    ...linearConversions,
    ...svmConversions,
    ...featureConversions,
    ...categoryConversions,
  };
}
