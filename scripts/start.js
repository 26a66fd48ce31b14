// `npm start`: with arguments it is the tensel command, and without it shows two jobs on the sample picture.
import { fileURLToPath } from 'node:url';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const sample = pathOf('sample.png');

async function readSample() {
  const { createTextReader } = await import('../packages/vision/dist/index.js');
  const start = performance.now();
  const reader = await createTextReader();
  const { lines } = await reader.read(sample);
  const time = Math.round(performance.now() - start);
  await reader.dispose();
  console.log(`The text in ${sample}:\n`);
  for (const { text } of lines) console.log(`  ${text}`);
  console.log(`\nRead on the ${reader.backend} backend in ${time} ms, loading the models included.\n`);
}

// npm runs scripts in the project's root, but the user's paths start from where they stood.
process.chdir(process.env.INIT_CWD ?? '.');
if (process.argv.length === 2) {
  await readSample();
  console.log('The same picture through an .mnn model, at twice the size:');
  process.argv.push('upscale', sample, '--output', pathOf('../sample-2x.png'));
}
await import('../apps/cli/dist/index.js');
