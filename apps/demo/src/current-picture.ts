// The picture that all pages work on. It is opened within a task, so only the latest choice can take its place.
import type { Task } from './activity.ts';
import { download } from './download.ts';
import { openPicture, type Picture } from './picture.ts';

const SAMPLE = { name: 'sample.jpg', url: new URL('./sample.jpg', import.meta.url) };

/** A choice that is still to be opened. */
let chosen: File | 'sample' | undefined;
let current: Picture | undefined;
let isSample = true;

export function choosePicture(choice: File | 'sample'): void {
  chosen = choice;
}

export function hasOwnPicture(): boolean {
  return !isSample;
}

/** Until the visitor gives one, the sample. */
export async function currentPicture(task: Task): Promise<Picture> {
  const choice = chosen;
  if (current && !choice) return current;
  const open = (file: File): Promise<Picture> => {
    task.report({ label: 'Opening the picture' });
    return openPicture(file, task.signal);
  };
  try {
    const opened = await (choice instanceof File ? open(choice) : download(SAMPLE, task, open));
    if (current) URL.revokeObjectURL(current.url);
    current = opened;
    isSample = !(choice instanceof File);
    return opened;
  } finally {
    // A file that does not open leaves the earlier picture in place.
    if (chosen === choice && !task.signal.aborted) chosen = undefined;
  }
}
