import type { Cases } from './case.ts';
import { elementwiseCases } from './elementwise.ts';
import { layerCases } from './layers.ts';
import { sequenceCases } from './sequences.ts';
import { shapeCases } from './shapes.ts';
import { visionCases } from './vision.ts';
import { weightCases } from './weights.ts';

export const cases: Cases = {
  ...elementwiseCases,
  ...layerCases,
  ...sequenceCases,
  ...shapeCases,
  ...visionCases,
  ...weightCases,
};
