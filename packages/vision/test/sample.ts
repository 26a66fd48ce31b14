import { fileURLToPath } from 'node:url';

export const samplePath = fileURLToPath(new URL('../../../scripts/sample.png', import.meta.url));
export const sampleSize = { width: 480, height: 190 };
export const sampleLines = [
  'Hello from Tensel',
  'Three neural networks read this picture,',
  'on code that was written a moment ago.',
];
