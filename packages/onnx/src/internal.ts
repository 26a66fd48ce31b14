// For Tensel's own packages. Nothing here is promised to stay.
import { conversions } from './operators/table.ts';

/** The operators that the reader knows, with their domain unless that is ONNX's own. */
export const onnxOperatorNames: readonly string[] = Object.keys(conversions);
export { outlineOnnx } from './outline.ts';
