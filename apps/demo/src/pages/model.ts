import type { Task } from '../activity.ts';
import { byId } from '../dom.ts';
import { download } from '../download.ts';
import { engine } from '../engine/client.ts';
import type { Job } from '../engine/jobs.ts';
import type { ModelFacts, ModelRequest } from '../engine/models.ts';
import { Times } from '../times.ts';
import { counted, fileSize } from '../wording.ts';
import { clearGraph, showGraph } from './graph.ts';
import { readInputs, showInputs } from './model-inputs.ts';
import { clearResults, showOutputs, showProfile } from './model-results.ts';

/** The visitor's files, or an example that is still to be fetched. */
export type ModelChoice = { files: File[] } | { name: string; url: URL };

interface OpenModel extends ModelFacts {
  request: ModelRequest;
}

const times = new Times(byId('model-times'));
let choice: ModelChoice | undefined;
let opened: OpenModel | undefined;
let modelCount = 0;

export function isModelFile({ name }: File): boolean {
  return /\.(mnn|onnx)$/i.test(name);
}

export function chooseModel(chosen: ModelChoice): void {
  choice = chosen;
  opened = undefined;
}

async function open(chosen: ModelChoice, task: Task): Promise<OpenModel> {
  const files = 'files' in chosen ? chosen.files : [await download(chosen.url, chosen.name, task)];
  const file = files.find(isModelFile) ?? files[0];
  const request = { id: ++modelCount, file, weights: files.filter((other) => other !== file) };
  byId('model-name').textContent = file.name;
  byId('model-facts').textContent = fileSize(file.size);
  byId('inputs').hidden = true;
  clearGraph();
  clearResults();
  times.turnTo('');

  task.report({ label: 'Reading the model' });
  const facts = await engine.call(task.signal, (api) => api.openModel(request));
  const summary = [facts.format.toUpperCase(), fileSize(file.size), counted(facts.nodes, 'node')];
  byId('model-facts').textContent = summary.join(' · ');
  // The model runs meanwhile.
  void showGraph(file, facts.missing);
  if (facts.missing.length === 0) showInputs(facts.inputs);
  return { ...facts, request };
}

export async function runModel({ picture, backend }: Job, task: Task): Promise<string> {
  if (!choice) return 'No model is open yet.';
  opened ??= await open(choice, task);
  const { request: model, missing } = opened;
  if (missing.length > 0) throw new Error(`this model cannot run, because Tensel lacks ${missing.join(', ')}`);

  const { shapes, feed } = readInputs(picture);
  times.turnTo(JSON.stringify([model.id, shapes, feed?.picture.url]));
  task.report({ label: 'Running' });
  try {
    const [{ profile }, time] = await times.run(
      () => engine.call(task.signal, (api) => api.runModel({ model, backend, shapes, feed })),
      ({ outputs }) => showOutputs(outputs),
    );
    showProfile(profile);
    return `Ran on ${feed ? `“${picture.name}”` : 'noise'} ${time}.`;
  } catch (error) {
    if (!task.signal.aborted) clearResults();
    throw error;
  }
}
