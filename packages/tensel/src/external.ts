// Finds the weights that a model keeps in other files.

import { lackExternal } from '@tensel/graph/internal';
import { invalidModel, quote } from '@tensel/ops/internal';
import { locate } from '#host';
import { type ByteSource, isLocation } from './source.ts';

/** One file, or several under the paths that the model names. MNN's one file may stand under any name. */
export type ExternalData = ByteSource | Readonly<Record<string, ByteSource>>;

function isOneFile(data: ExternalData): data is ByteSource {
  return isLocation(data) || data instanceof Blob || typeof data.byteLength === 'number';
}

function segmentsOf(path: string): string[] {
  return path.split(/[\\/]/).filter((segment) => segment !== '.');
}

function findGiven(data: ExternalData, path: string | undefined): ByteSource | undefined {
  if (isOneFile(data)) return data;
  const entries = Object.entries(data);
  const matches = (name: string): boolean =>
    path === undefined
      ? entries.length === 1 || name.endsWith('.weight')
      : segmentsOf(name).join('/') === segmentsOf(path).join('/');
  return entries.find(([name]) => matches(name))?.[1];
}

function beside(model: URL, path: string | undefined): URL {
  if (path === undefined) return Object.assign(new URL(model), { pathname: `${model.pathname}.weight` });
  const segments = segmentsOf(path);
  if (segments[0] === '' || segments.includes('..') || /^[a-z]:/i.test(path)) {
    invalidModel(`the external data ${quote(path)} lies outside the model's folder`);
  }
  return new URL(segments.map(encodeURIComponent).join('/'), model);
}

export function findExternal(model: ByteSource, data: ExternalData | undefined, path: string | undefined): ByteSource {
  const given = data && findGiven(data, path);
  if (given) return given;
  const location = isLocation(model) ? locate(model) : undefined;
  return location?.pathname.startsWith('/') ? beside(location, path) : lackExternal(path, 'externalData');
}
