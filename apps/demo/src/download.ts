import { readBytes } from 'tensel/internal';
import type { Task } from './activity.ts';
import { downloadStage } from './engine/task.ts';

export async function download(url: URL, name: string, { signal, report }: Task): Promise<File> {
  const bytes = await readBytes(url, { signal, onProgress: (progress) => report(downloadStage(progress)) });
  signal.throwIfAborted();
  return new File([bytes as Uint8Array<ArrayBuffer>], name);
}
