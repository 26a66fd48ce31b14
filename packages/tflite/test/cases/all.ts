import { detectionCases } from './detection.ts';
import { elementwiseCases } from './elementwise.ts';
import { layerCases } from './layers.ts';
import type { Cases } from './net.ts';
import { quantizedCases } from './quantized.ts';
import { controlCases, statefulCases } from './sequences.ts';
import { shapeCases } from './shapes.ts';

export const cases: Cases = {
  ...elementwiseCases,
  ...layerCases,
  ...shapeCases,
  ...quantizedCases,
  ...controlCases,
  ...statefulCases,
  ...detectionCases,
};
