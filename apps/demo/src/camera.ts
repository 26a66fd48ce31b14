import { untilAborted } from '@tensel/ir/internal';
import { byId } from './dom.ts';
import { snapshot } from './raster.ts';

const REFUSALS: Record<string, string> = {
  NotAllowedError: 'this page is not allowed to use the camera',
  NotFoundError: 'no camera was found',
};

let isTaking = false;

function refuse(cause: Error): never {
  throw new Error(REFUSALS[cause.name] ?? 'the camera does not start: another program may be using it', { cause });
}

/** The camera is on, and plays in `video`, only while `work` lasts. */
export async function withCamera<Result>(
  video: HTMLVideoElement,
  constraints: MediaTrackConstraints,
  work: () => Promise<Result>,
): Promise<Result> {
  if (!navigator.mediaDevices) throw new Error('the camera works only on pages that come over HTTPS or from localhost');
  const stream = await navigator.mediaDevices.getUserMedia({ video: constraints }).catch(refuse);
  try {
    video.srcObject = stream;
    await video.play().catch(refuse);
    return await work();
  } finally {
    for (const track of stream.getTracks()) track.stop();
    video.srcObject = null;
  }
}

/** Resolves when the camera that plays in `video` has a new frame. */
export async function nextFrame(video: HTMLVideoElement, signal: AbortSignal): Promise<void> {
  const [track] = (video.srcObject as MediaStream).getVideoTracks();
  const wait = new Promise((resolve) => {
    track.onended = resolve;
    video.requestVideoFrameCallback(resolve);
  });
  if (track.readyState === 'live') await untilAborted(wait, signal);
  if (track.readyState === 'ended') throw new Error('the camera has stopped');
}

/** Resolves to nothing if the visitor cancels, or is taking one already. */
export async function takePhoto(): Promise<File | undefined> {
  if (isTaking) return undefined;
  const dialog = byId<HTMLDialogElement>('camera');
  const video = byId<HTMLVideoElement>('camera-view');
  isTaking = true;
  return withCamera(video, { facingMode: 'environment', width: 1920 }, async () => {
    dialog.returnValue = '';
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener('close', resolve, { once: true }));
    if (dialog.returnValue !== 'take') return undefined;
    return new File([await snapshot(video, video.videoWidth, video.videoHeight)], 'photo.png');
  }).finally(() => {
    isTaking = false;
  });
}
