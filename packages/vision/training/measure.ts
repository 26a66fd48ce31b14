// Prints the upscaler's PSNR beside bicubic's for the pictures that are named.
import { basename, resolve } from 'node:path';
import { createUpscaler } from '@tensel/vision';
import { measure } from './psnr.ts';

await using upscaler = await createUpscaler();
console.log('  model  bicubic     gain  (dB)');
for (const path of process.argv.slice(2)) {
  const { model, bicubic } = await measure(upscaler, resolve(process.env.INIT_CWD ?? '.', path));
  console.log(
    [model, bicubic, model - bicubic].map((value) => value.toFixed(2).padStart(7)).join('  '),
    '',
    basename(path),
  );
}
