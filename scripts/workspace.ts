import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface Manifest {
  name: string;
  private?: boolean;
  files: string[];
  exports?: object;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
}

export interface Package {
  folder: string;
  manifest: Manifest;
}

export const root = fileURLToPath(new URL('..', import.meta.url));

export function readManifest(folder: string): Manifest {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}

export const packages: Package[] = ['packages', 'apps']
  .flatMap((group) => readdirSync(join(root, group)).map((name) => join(root, group, name)))
  .map((folder) => ({ folder, manifest: readManifest(folder) }));

export const publicPackages = packages.filter(({ manifest }) => !manifest.private);

/** Those that can be imported: all but the command. */
export const libraries = publicPackages.filter(({ manifest }) => manifest.exports);

export function shortName({ manifest }: Package): string {
  return manifest.name.replace('@tensel/', '');
}
