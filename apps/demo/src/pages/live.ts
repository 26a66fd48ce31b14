// Faces and the cut-out, on the camera's frames or on the visitor's picture.
import type { Task } from '../activity.ts';
import { nextFrame, withCamera } from '../camera.ts';
import { hasOwnPicture } from '../current-picture.ts';
import { byId, element } from '../dom.ts';
import { askJob } from '../download.ts';
import { engine } from '../engine/client.ts';
import type { Job } from '../engine/jobs.ts';
import type { People } from '../engine/people.ts';
import type { BackendChoice } from '../engine/task.ts';
import { PEOPLE_MODELS } from '../model-files.ts';
import { BACKEND_LABELS, counted } from '../wording.ts';
import { showFrame, showInvitation, showTimes } from './live-view.ts';

const CAMERA = { facingMode: 'user', width: 640, height: 480 };
/** The rate is counted over this long, which also keeps the figures still enough to be read. */
const RATE_MILLISECONDS = 1000;

const page = byId('live-page');
let wantsCamera = false;

/** The camera starts only when the visitor asks for it. */
export function wantCamera(isWanted: boolean): void {
  wantsCamera = isWanted;
}

export function isLive(): boolean {
  return page.querySelector('video') !== null;
}

async function workOn(source: HTMLVideoElement | Blob, backend: BackendChoice, signal: AbortSignal): Promise<People> {
  const effects = new FormData(byId<HTMLFormElement>('effects'));
  const background = String(effects.get('background'));
  const isVideo = source instanceof HTMLVideoElement;
  const frame = await createImageBitmap(source);
  try {
    const wanted = { wantsFaces: effects.get('faces') === 'mark', wantsCutout: background !== 'keep' };
    const people = await engine.call(signal, (api) => api.findPeople({ frame, backend, isVideo, ...wanted }));
    showFrame(frame, people, background, isVideo);
    return people;
  } finally {
    frame.close();
  }
}

function whereRun({ faces, cutout }: People): string {
  const step = faces ?? cutout;
  return step ? ` on ${BACKEND_LABELS[step.backend]}` : '';
}

/** Goes on until it is stopped. Frames that come while one is worked on are dropped. */
async function follow(video: HTMLVideoElement, backend: BackendChoice, { signal, report }: Task): Promise<never> {
  // The first frame also compiles code, so it is not counted.
  report({ label: `Live${whereRun(await workOn(video, backend, signal))}.` });
  let [start, frames] = [performance.now(), 0];
  for (;;) {
    const [people] = await Promise.all([workOn(video, backend, signal), nextFrame(video, signal)]);
    frames++;
    const now = performance.now();
    if (now - start < RATE_MILLISECONDS) continue;
    showTimes(people, (1000 * frames) / (now - start));
    [start, frames] = [now, 0];
  }
}

async function runCamera(backend: BackendChoice, task: Task): Promise<never> {
  // Each task has its own, since an earlier one may still be letting go of the camera.
  const video = element('video', { muted: true, playsInline: true });
  task.report({ label: 'Starting the camera' });
  page.append(video);
  return withCamera(video, CAMERA, () => follow(video, backend, task)).finally(() => video.remove());
}

export async function runLive({ picture, backend }: Job, task: Task): Promise<string> {
  if (!wantsCamera && !hasOwnPicture()) {
    showInvitation();
    return 'The camera is off.';
  }
  await askJob(Object.values(PEOPLE_MODELS), task, (api, report) => api.preparePeople(backend, report));
  if (wantsCamera) return runCamera(backend, task);

  task.report({ label: 'Looking for people' });
  const people = await workOn(picture.file, backend, task.signal);
  showTimes(people);
  const found = people.faces ? `Found ${counted(people.faces.found.length, 'face')} in` : 'Showing';
  return `${found} “${picture.name}”${whereRun(people)}.`;
}
