import { outlineOf, readBytes } from 'tensel/internal';
import { drawDiagram } from '../../../cli/src/models/diagram.ts';

/** The same SVG as `tensel inspect --svg` writes. */
export async function drawModel(file: Blob, missing: readonly string[]): Promise<string> {
  return drawDiagram(await outlineOf(await readBytes(file, {})), missing);
}
