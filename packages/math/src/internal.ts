// For Tensel's own packages, whose bundles are smaller with these parts alone. Nothing here is promised to stay.
export { exactRemquo } from './modulo.ts';
