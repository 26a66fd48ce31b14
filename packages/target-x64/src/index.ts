export { createX64Backend } from './backend.ts';
