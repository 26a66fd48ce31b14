import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { printTable } from '../table.ts';

const ENGINE = "export * from 'tensel'";
const ENTRIES: [name: string, contents: string, external?: string[]][] = [
  ['tensel, with both readers and all backends', ENGINE],
  ['the part for ONNX on cpu', ENGINE, ['@tensel/mnn', '@tensel/backend-webgpu']],
  ['the part for MNN on webgpu', ENGINE, ['@tensel/onnx', '@tensel/backend-cpu']],
  ['@tensel/sampler', "export * from '@tensel/sampler'"],
  ['its pictureToTensor alone', "export { pictureToTensor } from '@tensel/sampler'"],
  ['@tensel/formats', "export * from '@tensel/formats'"],
  ['its toHalf alone', "export { toHalf } from '@tensel/formats'"],
];

export function benchSize(): void {
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  const rows = ENTRIES.map(([name, contents, external]) => {
    const options = { bundle: true, minify: true, format: 'esm', write: false } as const;
    const [bundle] = buildSync({ ...options, external, stdin: { contents, resolveDir } }).outputFiles;
    return { Import: name, Minified: bundle.contents.length, Gzipped: gzipSync(bundle.contents).length };
  });
  printTable('Bytes of one esbuild bundle for browsers, with all that it would load on demand.', rows);
}
