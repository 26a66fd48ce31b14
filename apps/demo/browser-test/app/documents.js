// What the tests of documents use in a page, from the packages' sources.
export * from '@tensel/vision';
export { createGraph, load } from 'tensel';
export { fetchPinned } from '../../../../packages/vision/src/hub.ts';
