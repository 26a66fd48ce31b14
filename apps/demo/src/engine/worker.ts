// Each part is imported on demand, so that a visitor loads only what their page uses.
import { expose } from 'comlink';
import type { Job } from './jobs.ts';
import type { ModelRequest, RunRequest } from './models.ts';
import type { Sampling } from './sampling.ts';
import type { Report } from './task.ts';

let controller = new AbortController();

const api = {
  abort(): void {
    controller.abort();
    controller = new AbortController();
  },
  async readText(job: Job, report: Report) {
    const { signal } = controller;
    return (await import('./jobs.ts')).readText(job, report, signal);
  },
  async upscale(job: Job, report: Report) {
    const { signal } = controller;
    return (await import('./jobs.ts')).upscale(job, report, signal);
  },
  async openModel(request: ModelRequest) {
    return (await import('./models.ts')).openModel(request);
  },
  async runModel(request: RunRequest) {
    const { signal } = controller;
    return (await import('./models.ts')).runModel(request, signal);
  },
  async drawModel(file: Blob, missing: readonly string[]) {
    return (await import('./drawing.ts')).drawModel(file, missing);
  },
  async sample(picture: Job['picture'], sampling: Sampling) {
    return (await import('./sampling.ts')).sample(picture, sampling);
  },
};

export type Api = typeof api;

expose(api);
