import { subjects } from '../models.ts';
import { bundle, chunksLoadedFor, downloadOf, PAGE_BUDGET } from '../page-load.ts';
import { printTable } from '../table.ts';

const IMPORTS: [name: string, contents: string][] = [
  ['tensel, with all readers, operators and backends', "export * from 'tensel'"],
  ['@tensel/sampler', "export * from '@tensel/sampler'"],
  ['its pictureToTensor alone', "export { pictureToTensor } from '@tensel/sampler'"],
  ['@tensel/formats', "export * from '@tensel/formats'"],
  ['its toHalf alone', "export { toHalf } from '@tensel/formats'"],
];

export async function benchSize(): Promise<void> {
  const pages = [];
  for (const { name, open } of subjects) {
    const { chunks, minified, gzipped } = downloadOf(chunksLoadedFor(await open()));
    const share = `${((100 * gzipped) / PAGE_BUDGET).toFixed(0)}%`;
    pages.push({ Model: name, Chunks: String(chunks), Minified: minified, Gzipped: gzipped, 'Of the budget': share });
  }
  printTable(`Bytes that a page loads for ONNX on cpu, split by esbuild. The budget is ${PAGE_BUDGET} gzipped.`, pages);

  const imports = IMPORTS.map(([name, contents]) => {
    const { minified, gzipped } = downloadOf(bundle(contents));
    return { Import: name, Minified: minified, Gzipped: gzipped };
  });
  printTable('Bytes of one esbuild bundle for browsers, with all that it would load on demand.', imports);
}
