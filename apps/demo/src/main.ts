// Joins the pages to the picture, the backend and the address.
import { fail, isBusy, perform, rest, type Task } from './activity.ts';
import { takePhoto } from './camera.ts';
import { choosePicture, currentPicture } from './current-picture.ts';
import { byId, choiceIn, onPick } from './dom.ts';
import { engine } from './engine/client.ts';
import type { Job } from './engine/jobs.ts';
import type { BackendChoice } from './engine/task.ts';
import { TEXT_MODELS, UPSCALER_MODEL } from './model-files.ts';
import { isLive, runLive, wantCamera } from './pages/live.ts';
import {
  chooseExample,
  chooseModelFiles,
  type Example,
  isModelFile,
  lacksFiles,
  runModel,
} from './pages/model/page.ts';
import { runSampler } from './pages/sampler.ts';
import { runText } from './pages/text.ts';
import { runUpscale } from './pages/upscale.ts';

/** Each does its page's work, and resolves to a sentence about it. */
const PAGES: Record<string, (job: Job, task: Task) => Promise<string>> = {
  text: runText,
  live: runLive,
  upscale: runUpscale,
  model: runModel,
  sampler: runSampler,
};

function currentPage(): string {
  const name = location.hash.slice(1);
  return Object.hasOwn(PAGES, name) ? name : 'text';
}

function run(): void {
  void perform(async (task) => {
    const picture = await currentPicture(task);
    return PAGES[currentPage()]({ picture, backend: choiceIn(byId('backends')) as BackendChoice }, task);
  });
}

function showPage(): void {
  const shown = currentPage();
  wantCamera(false);
  document.body.dataset.page = shown;
  for (const name of Object.keys(PAGES)) byId(`${name}-page`).hidden = name !== shown;
  for (const link of document.querySelectorAll<HTMLAnchorElement>('nav a')) {
    link.ariaCurrent = link.hash === `#${shown}` ? 'page' : null;
  }
  run();
}

function takePicture(file: File | 'sample'): void {
  choosePicture(file);
  wantCamera(false);
  run();
}

function runModelPage(): void {
  if (currentPage() === 'model') run();
  else location.hash = 'model';
}

function takeExample(example: Example): void {
  chooseExample(example);
  runModelPage();
}

/** Any mix of a picture, a model and its weights. */
function takeFiles(files: File[]): void {
  const picture = files.find(({ type }) => type.startsWith('image/'));
  const others = files.filter(({ type }) => !type.startsWith('image/'));
  const areForModel = others.some(isModelFile) || lacksFiles() || (currentPage() === 'model' && !picture);
  if (others.length > 0 && areForModel) {
    if (picture) choosePicture(picture);
    chooseModelFiles(others);
    runModelPage();
  } else if (files.length > 0) takePicture(picture ?? files[0]);
}

function takeTransfer(transfer: DataTransfer | null): void {
  takeFiles([...(transfer?.files ?? [])]);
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
    takeTransfer(event.dataTransfer);
  });
}

function stop(): void {
  wantCamera(false);
  rest('Stopped.');
  engine.end();
}

listenForDrops();
document.addEventListener('paste', ({ clipboardData }) => takeTransfer(clipboardData));
onPick(byId('pick-picture'), byId('picture-file'), ([file]) => takePicture(file));
onPick(byId('pick-model'), byId('model-file'), takeFiles);
byId('open-camera').onclick = () => takePhoto().then((photo) => photo && takePicture(photo), fail);
byId('use-sample').onclick = () => takePicture('sample');
byId('try-upscaler').onclick = () => takeExample({ name: 'upscaler.mnn', url: UPSCALER_MODEL });
byId('try-detector').onclick = () => takeExample({ name: 'text-detector.onnx', url: TEXT_MODELS.zh.detector });
byId('run').onclick = () => (isBusy() ? stop() : run());
byId('start-live').onclick = () => {
  wantCamera(true);
  run();
};
byId('backends').onchange = run;
byId('language').onchange = run;
// While the camera runs, each frame reads the form.
byId('effects').onchange = () => {
  if (!isLive()) run();
};
byId('sampling').oninput = run;
byId('inputs').onchange = run;
byId('inputs').onsubmit = (event) => {
  event.preventDefault();
  run();
};
window.onhashchange = showPage;
showPage();
