// Files from Hugging Face, fetched once and kept. Each is pinned, so neither the hub nor the cache can change a result.
import { messageOf, TenselError } from '@tensel/ops/internal';
import type { Note } from 'tensel';
import { readBytes } from 'tensel/internal';
import { hubMirror, readCached, writeCached } from '#host';
import type { JobOptions } from './job.ts';

const HUB = 'https://huggingface.co';

export interface PinnedFile {
  owner: string;
  repository: string;
  revision: string;
  name: string;
  bytes: number;
  sha256: string;
}

/** Where a file lies in the cache, and in a folder of clones of the repositories. */
export function pathOf({ repository, name }: PinnedFile): string {
  return `${repository}/${name}`;
}

export function inFolder(folder: string | URL, path: string): string {
  return `${String(folder).replace(/\/$/, '')}/${path}`;
}

async function sha256Of(bytes: Uint8Array): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', bytes as Uint8Array<ArrayBuffer>);
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

async function download(file: PinnedFile, { signal, onProgress }: JobOptions): Promise<Uint8Array> {
  const { owner, repository, revision, name } = file;
  const url = new URL(inFolder(hubMirror() ?? HUB, `${owner}/${repository}/resolve/${revision}/${name}`));
  const report = ({ loaded }: { loaded: number }): void => onProgress?.({ loaded, total: file.bytes });
  report({ loaded: 0 });
  const bytes = await readBytes(url, { signal, onProgress: report });
  const sha256 = await sha256Of(bytes);
  if (sha256 === file.sha256) return bytes;
  const [found, wanted] = [`${bytes.length} bytes with SHA-256 ${sha256}`, `${file.bytes} with ${file.sha256}`];
  throw new TenselError('io', `${url} gave ${found}, not ${wanted}`);
}

/** A cache that cannot be read counts as empty, and one that cannot be written gets a note. */
export async function fetchPinned(file: PinnedFile, options: JobOptions, notes: Note[]): Promise<Uint8Array> {
  if (!crypto.subtle) throw new TenselError('io', 'a page can check a download only on HTTPS or localhost');
  const cached = await readCached(pathOf(file)).catch(() => undefined);
  if (cached && (await sha256Of(cached)) === file.sha256) {
    options.onProgress?.({ loaded: file.bytes, total: file.bytes });
    return cached;
  }
  const bytes = await download(file, options);
  await writeCached(pathOf(file), bytes).catch((error) => {
    notes.push({
      code: 'download-not-cached',
      message: `${pathOf(file)} will be downloaded again: ${messageOf(error)}`,
    });
  });
  return bytes;
}
