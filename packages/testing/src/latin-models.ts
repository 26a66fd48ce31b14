// PP-OCRv6 tiny from the external test data, under the names that its files have on its makers' hub.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { testDataPath } from './data.ts';

/** As PaddleOCR writes it: only ASCII signs are quoted. */
export function inferenceYaml(signs: readonly string[]): string {
  const entries = signs.map((sign) => (/[ -~]/.test(sign) ? `'${sign.replaceAll("'", "''")}'` : sign));
  return `Global:\n  model_name: rec\nPostProcess:\n  name: CTCLabelDecode\n  character_dict:\n  - ${entries.join('\n  - ')}\n`;
}

/** Fills a folder for `languageModels`. The networks are MNN files, which `load` tells by their bytes. */
export async function writeLatinModels(folder: string): Promise<void> {
  const signs = await readFile(testDataPath('documents', 'ppocrv6-tiny-keys.txt'), 'utf8');
  const files = {
    'PP-OCRv6_tiny_det_onnx/inference.onnx': await readFile(testDataPath('zoo', 'ppocrv6-tiny-det', 'model.mnn')),
    'PP-OCRv6_tiny_rec_onnx/inference.onnx': await readFile(testDataPath('documents', 'ppocrv6-tiny-rec.mnn')),
    'PP-OCRv6_tiny_rec_onnx/inference.yml': inferenceYaml(signs.trimEnd().split('\n')),
  };
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content);
  }
}
