export { addressIndex, BORDER, type IndexAddressing } from './addressing.ts';
export {
  type CoordinateMode,
  type NearestRounding,
  type ResizeAxis,
  type ResizeTable,
  resizeTable,
} from './axes/resize.ts';
export { insideOf, type ResizeFormula, resizeFormula } from './axes/resize-formula.ts';
export { addressRuns, type PeriodicAddressing, periodOf } from './axes/runs.ts';
export { type AxisTable, cubicKernel, cubicWeight } from './axes/table.ts';
export { LimitError } from './checks.ts';
export { readFrame, sizeOfFrame } from './picture/frame.ts';
export { type PicturePlan, planPicture, type SeparableSampling, type WarpSampling } from './picture/plan.ts';
export { type PixelSource, pixelSourceOf, reachOf } from './picture/source.ts';
export { writePicture } from './picture/to-tensor.ts';
