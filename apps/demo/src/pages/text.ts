import type { TextLine } from '@tensel/vision';
import { present, type Task } from '../activity.ts';
import { byId, element } from '../dom.ts';
import { askJob } from '../download.ts';
import type { Job } from '../engine/jobs.ts';
import { type Language, TEXT_MODELS } from '../model-files.ts';
import type { Picture } from '../picture.ts';
import { Times } from '../times.ts';
import { counted } from '../wording.ts';

/** A line is set at this size, and then stretched onto its box. */
const LINE = { font: '32px/40px sans-serif', height: 40 };

const sheet = byId('text-sheet');
const image = byId<HTMLImageElement>('text-picture');
const layer = byId('text-layer');
const copyButton = byId<HTMLButtonElement>('copy-text');
const times = new Times(byId('text-times'));
const ruler = new OffscreenCanvas(1, 1).getContext('2d') as OffscreenCanvasRenderingContext2D;
let shownText = '';

function overlayOf({ text, box }: TextLine): HTMLElement {
  const [[x, y], [rightX, rightY], , [bottomX, bottomY]] = box;
  const { width } = ruler.measureText(text);
  const along = [(rightX - x) / width, (rightY - y) / width];
  const down = [(bottomX - x) / LINE.height, (bottomY - y) / LINE.height];
  const line = element('div', {}, text);
  line.style.transform = `matrix(${[...along, ...down, x, y]})`;
  return line;
}

function showLines(lines: readonly TextLine[]): void {
  const items = lines.map(({ text, confidence }) => {
    const item = element('li', {}, text);
    item.dataset.confidence = `${Math.floor(100 * confidence)}%`;
    return item;
  });
  layer.replaceChildren(...lines.map(overlayOf));
  byId('lines').replaceChildren(...items);
  shownText = lines.map(({ text }) => text).join('\n');
  Object.assign(copyButton, { disabled: lines.length === 0, textContent: 'Copy' });
  present(byId('text-stage'), byId('text-card'));
}

/** The layer is laid out in the picture's pixels. */
function fitLayer(): void {
  layer.style.scale = String(sheet.getBoundingClientRect().width / layer.offsetWidth);
}

function showPicture({ url, width, height }: Picture): void {
  if (image.src === url) return;
  image.src = url;
  sheet.style.setProperty('--aspect', String(width / height));
  Object.assign(layer.style, { width: `${width}px`, height: `${height}px` });
  fitLayer();
  showLines([]);
}

export async function runText(job: Job, task: Task): Promise<string> {
  const language = byId<HTMLSelectElement>('language').value as Language;
  showPicture(job.picture);
  times.turnTo(`${language} ${job.picture.url}`);
  const [{ lines }, time] = await times.run(
    () => askJob(Object.values(TEXT_MODELS[language]), task, (api, report) => api.readText(job, language, report)),
    (run) => showLines(run.lines),
  );
  return lines.length > 0 ? `Read ${counted(lines.length, 'line')} ${time}.` : `Found no text, ${time}.`;
}

ruler.font = LINE.font;
layer.style.font = LINE.font;
new ResizeObserver(fitLayer).observe(sheet);
copyButton.addEventListener('click', async () => {
  try {
    await navigator.clipboard.writeText(shownText);
    copyButton.textContent = 'Copied';
  } catch {
    // The page may not write to the clipboard, but the visitor may.
    getSelection()?.selectAllChildren(byId('lines'));
    copyButton.textContent = 'Selected: now copy it';
  }
});
