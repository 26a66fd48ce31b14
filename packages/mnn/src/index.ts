export { readMnn } from './read.ts';
