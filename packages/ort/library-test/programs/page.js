import { embed, generate } from './jobs.js';

const jobs = { embed, generate };
const libraries = { 3: () => import('transformers-3'), 4: () => import('transformers-4') };

globalThis.runJob = async (version, job, ...args) => {
  const library = await libraries[version]();
  Object.assign(library.env, {
    localModelPath: '/hub/',
    allowLocalModels: true,
    allowRemoteModels: false,
    useBrowserCache: false,
  });
  return jobs[job](library, ...args);
};
