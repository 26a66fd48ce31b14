export type { BackendName, Note } from './backend.ts';
export { createReferenceBackend } from './reference/backend.ts';
