import { messageOf } from '@tensel/ops/internal';
import { byId } from './dom.ts';
import { snapshot } from './picture.ts';

const REFUSALS: Record<string, string> = {
  NotAllowedError: 'this page is not allowed to use the camera',
  NotFoundError: 'no camera was found',
};

async function openCamera(): Promise<MediaStream> {
  if (!navigator.mediaDevices) throw new Error('the camera works only on pages that come over HTTPS or from localhost');
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { facingMode: 'environment', width: 1920 } });
  } catch (cause) {
    throw new Error(REFUSALS[(cause as Error).name] ?? `the camera does not start: ${messageOf(cause)}`, { cause });
  }
}

/** Resolves to nothing if the visitor cancels. The camera is on only meanwhile. */
export async function takePhoto(): Promise<Blob | undefined> {
  const dialog = byId<HTMLDialogElement>('camera');
  const video = byId<HTMLVideoElement>('camera-view');
  const stream = await openCamera();
  try {
    video.srcObject = stream;
    await video.play();
    dialog.returnValue = '';
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener('close', resolve, { once: true }));
    return dialog.returnValue === 'take' ? await snapshot(video, video.videoWidth, video.videoHeight) : undefined;
  } finally {
    for (const track of stream.getTracks()) track.stop();
    video.srcObject = null;
  }
}
