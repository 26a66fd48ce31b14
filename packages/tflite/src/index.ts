export { readTflite } from './read.ts';
