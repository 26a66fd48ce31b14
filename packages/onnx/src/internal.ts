// For Tensel's own packages. Nothing here is promised to stay.
export { outlineOnnx } from './outline.ts';
