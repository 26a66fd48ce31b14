import { embed, generate, resizeAndPick } from './jobs.js';

const [version, hub] = process.argv.slice(2);
const library = await import(`transformers-${version}`);
Object.assign(library.env, { localModelPath: hub, allowRemoteModels: false });
const results = {
  embeddings: await embed(library),
  plain: await generate(library, 'smollm-q4'),
  fused: await generate(library, 'smollm-genai-q4'),
  operators: await resizeAndPick(library),
};
console.log(JSON.stringify(results));
