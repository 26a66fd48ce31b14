// Each part is imported on demand, so that a visitor loads only what their page uses.
import { expose } from 'comlink';
import { lostScript, portable } from '../failures.ts';
import type { Language } from '../model-files.ts';
import type { RunRequest } from './inputs.ts';
import type { Job } from './jobs.ts';
import type { ModelRequest } from './models.ts';
import type { PeopleRequest } from './people.ts';
import type { Sampling } from './sampling.ts';
import type { BackendChoice, Report } from './task.ts';

let controller = new AbortController();

async function using<Part, Result>(
  imported: Promise<Part>,
  work: (part: Part, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const { signal } = controller;
  try {
    return await work(await imported.catch(() => Promise.reject(lostScript())), signal);
  } catch (error) {
    throw portable(error);
  }
}

const api = {
  abort(): void {
    controller.abort();
    controller = new AbortController();
  },
  readText: (job: Job, language: Language, report: Report) =>
    using(import('./jobs.ts'), ({ readText }, signal) => readText(job, language, report, signal)),
  upscale: (job: Job, report: Report) =>
    using(import('./jobs.ts'), ({ upscale }, signal) => upscale(job, report, signal)),
  preparePeople: (backend: BackendChoice, report: Report) =>
    using(import('./people.ts'), ({ preparePeople }) => preparePeople(backend, report)),
  findPeople: (request: PeopleRequest) =>
    using(import('./people.ts'), ({ findPeople }, signal) => findPeople(request, signal)),
  openModel: (request: ModelRequest) => using(import('./models.ts'), ({ openModel }) => openModel(request)),
  runModel: (model: ModelRequest, request: RunRequest) =>
    using(import('./models.ts'), ({ runModel }, signal) => runModel(model, request, signal)),
  drawModel: (file: Blob, missing: readonly string[]) =>
    using(import('./drawing.ts'), ({ drawModel }) => drawModel(file, missing)),
  sample: (picture: Job['picture'], sampling: Sampling) =>
    using(import('./sampling.ts'), ({ sample }) => sample(picture, sampling)),
};

export type Api = typeof api;

expose(api);
