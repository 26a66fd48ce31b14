// The site's own files, and getting over one that came damaged.
import { proxy } from 'comlink';
import { readBytes } from 'tensel/internal';
import type { Task } from './activity.ts';
import { engine, type RemoteApi } from './engine/client.ts';
import { downloadStage, type Report } from './engine/task.ts';
import { kindOf } from './failures.ts';

/** The files that were in use when something failed. */
const suspects = new Set<string>();

/** Replaces the copy in the browser's cache. If this fails, so does the download that follows, and says why. */
async function refresh({ href }: URL, signal: AbortSignal): Promise<void> {
  await fetch(href, { cache: 'reload', signal })
    .then((response) => response.blob())
    .catch(() => signal.throwIfAborted());
  suspects.delete(href);
}

/** Does work that needs files of the site. If it fails, nothing that came from them is used again. */
async function withFiles<Result>(urls: readonly URL[], task: Task, work: () => Promise<Result>): Promise<Result> {
  const { signal, report } = task;
  for (const url of urls.filter(({ href }) => suspects.has(href))) {
    report({ label: 'Downloading again' });
    await refresh(url, signal);
  }
  try {
    return await work();
  } catch (error) {
    if (!signal.aborted && !['device', 'limit'].includes(kindOf(error))) {
      for (const { href } of urls) suspects.add(href);
      engine.end();
    }
    throw error;
  }
}

/** Downloads a file, and opens it. */
export function download<Result>(
  { url, name }: { url: URL; name: string },
  task: Task,
  open: (file: File) => Promise<Result>,
): Promise<Result> {
  const { signal, report } = task;
  return withFiles([url], task, async () => {
    const bytes = await readBytes(url, { signal, onProgress: (progress) => report(downloadStage(progress)) });
    signal.throwIfAborted();
    return open(new File([bytes as Uint8Array<ArrayBuffer>], name));
  });
}

/** Has the engine do a job, for which it downloads these files. */
export function askJob<Result>(
  urls: readonly URL[],
  task: Task,
  ask: (api: RemoteApi, report: Report) => Promise<Result>,
): Promise<Result> {
  return withFiles(urls, task, () => engine.call(task.signal, (api) => ask(api, proxy(task.report))));
}
