import { fileURLToPath } from 'node:url';
import { build } from 'vite';

export async function setup() {
  await build({ root: fileURLToPath(new URL('..', import.meta.url)), logLevel: 'error' });
}
