// Joins the pages to the picture, the backend and the address.
import { isBusy, perform, rest, showError, type Task } from './activity.ts';
import { takePhoto } from './camera.ts';
import { byId, choiceIn, onPick } from './dom.ts';
import { download } from './download.ts';
import { engine } from './engine/client.ts';
import type { Job } from './engine/jobs.ts';
import type { BackendChoice } from './engine/task.ts';
import { TEXT_MODELS, UPSCALER_MODEL } from './model-files.ts';
import { chooseModel, isModelFile, type ModelChoice, runModel } from './pages/model.ts';
import { runSampler } from './pages/sampler.ts';
import { runText } from './pages/text.ts';
import { runUpscale } from './pages/upscale.ts';
import { openPicture, type Picture, SAMPLE } from './picture.ts';

/** Each does its page's work, and resolves to a sentence about it. */
const PAGES: Record<string, (job: Job, task: Task) => Promise<string>> = {
  text: runText,
  upscale: runUpscale,
  model: runModel,
  sampler: runSampler,
};

/** Until the visitor gives one, the sample. */
let picture: Picture | undefined;

function currentPage(): string {
  const name = location.hash.slice(1);
  return Object.hasOwn(PAGES, name) ? name : 'text';
}

function run(): void {
  void perform(async (task) => {
    if (!picture) {
      const sample = await openPicture(await download(SAMPLE, 'sample.jpg', task), 'sample.jpg');
      task.signal.throwIfAborted();
      picture = sample;
    }
    return PAGES[currentPage()]({ picture, backend: choiceIn(byId('backends')) as BackendChoice }, task);
  });
}

function showPage(): void {
  const shown = currentPage();
  document.body.dataset.page = shown;
  for (const name of Object.keys(PAGES)) byId(`${name}-page`).hidden = name !== shown;
  for (const link of document.querySelectorAll<HTMLAnchorElement>('nav a')) {
    link.ariaCurrent = link.hash === `#${shown}` ? 'page' : null;
  }
  run();
}

function setPicture(next: Picture | undefined): void {
  if (picture) URL.revokeObjectURL(picture.url);
  picture = next;
  run();
}

function takePicture(file: Blob, name: string): void {
  openPicture(file, name).then(setPicture, showError);
}

function takeModel(choice: ModelChoice): void {
  chooseModel(choice);
  if (currentPage() === 'model') run();
  else location.hash = 'model';
}

function takeFiles(transfer: DataTransfer | null): void {
  const files = [...(transfer?.files ?? [])];
  if (files.length === 0) return;
  const pictureFile = files.find(({ type }) => type.startsWith('image/'));
  if (files.some(isModelFile) || (currentPage() === 'model' && !pictureFile)) takeModel({ files });
  else takePicture(pictureFile ?? files[0], (pictureFile ?? files[0]).name);
}

function listenForDrops(): void {
  const mark = (isOver: boolean): boolean => document.body.classList.toggle('dropping', isOver);
  document.addEventListener('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    mark(true);
  });
  document.addEventListener('dragleave', ({ relatedTarget }) => mark(relatedTarget !== null));
  document.addEventListener('drop', (event) => {
    event.preventDefault();
    mark(false);
    takeFiles(event.dataTransfer);
  });
}

function stop(): void {
  rest('Stopped.');
  engine.end();
}

listenForDrops();
document.addEventListener('paste', ({ clipboardData }) => takeFiles(clipboardData));
onPick(byId('pick-picture'), byId('picture-file'), ([file]) => takePicture(file, file.name));
onPick(byId('pick-model'), byId('model-file'), (files) => takeModel({ files }));
byId('open-camera').onclick = () => takePhoto().then((photo) => photo && takePicture(photo, 'photo.png'), showError);
byId('use-sample').onclick = () => setPicture(undefined);
byId('try-upscaler').onclick = () => takeModel({ name: 'upscaler.mnn', url: UPSCALER_MODEL });
byId('try-detector').onclick = () => takeModel({ name: 'text-detector.onnx', url: TEXT_MODELS.detector });
byId('run').onclick = () => (isBusy() ? stop() : run());
byId('backends').onchange = run;
byId('sampling').oninput = run;
byId('inputs').onchange = run;
byId('inputs').onsubmit = (event) => {
  event.preventDefault();
  run();
};
window.onhashchange = showPage;
showPage();
