import { present, type Task } from '../activity.ts';
import { byId, choiceIn, offerDownload } from '../dom.ts';
import { askJob } from '../download.ts';
import type { Job } from '../engine/jobs.ts';
import { UPSCALER_MODEL } from '../model-files.ts';
import type { Picture } from '../picture.ts';
import { Times } from '../times.ts';
import { withoutExtension } from '../wording.ts';

const compare = byId('compare');
const viewport = byId('viewport');
const split = byId<HTMLInputElement>('split');
const before = byId<HTMLImageElement>('before');
const after = byId<HTMLImageElement>('after');
const saveLink = byId<HTMLAnchorElement>('save-upscaled');
const times = new Times(byId('upscale-times'));

/** The divider stays where it is while the picture scrolls under it. */
function placeDivider(): void {
  const x = (viewport.clientWidth * split.valueAsNumber) / 100;
  const pictureLeft = before.getBoundingClientRect().left - viewport.getBoundingClientRect().left;
  compare.style.setProperty('--divider', `${x}px`);
  compare.style.setProperty('--view-width', `${viewport.clientWidth}px`);
  after.style.clipPath = `inset(0 0 0 ${x - pictureLeft}px)`;
}

function applyZoom(): void {
  const zoom = choiceIn(byId('zooms'));
  compare.style.setProperty('--zoom', zoom);
  compare.classList.toggle('fitted', zoom === '0');
  const { scrollWidth, scrollHeight, clientWidth, clientHeight } = viewport;
  viewport.scrollTo((scrollWidth - clientWidth) / 2, (scrollHeight - clientHeight) / 2);
  placeDivider();
}

function showPicture({ url, width, height }: Picture): void {
  if (before.src === url) return;
  before.src = url;
  after.hidden = true;
  saveLink.hidden = true;
  compare.style.setProperty('--aspect', String(width / height));
  compare.style.setProperty('--picture-width', `${width}px`);
  applyZoom();
  times.turnTo(url);
  present(compare, byId('upscale-card'));
}

export async function runUpscale(job: Job, task: Task): Promise<string> {
  const { name, width, height } = job.picture;
  showPicture(job.picture);
  const [, time] = await times.run(
    () => askJob([UPSCALER_MODEL], task, (api, report) => api.upscale(job, report)),
    ({ png }) => {
      after.src = offerDownload(saveLink, png, `${withoutExtension(name)}-2x.png`);
      after.hidden = false;
      present(compare, byId('upscale-card'));
    },
  );
  return `Upscaled ${width} × ${height} to ${2 * width} × ${2 * height} ${time}.`;
}

split.addEventListener('input', placeDivider);
viewport.addEventListener('scroll', placeDivider);
new ResizeObserver(placeDivider).observe(viewport);
byId('zooms').addEventListener('change', applyZoom);
