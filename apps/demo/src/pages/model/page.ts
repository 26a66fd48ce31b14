import { messageOf, TenselError } from '@tensel/ops/internal';
import { FORMAT_NAMES } from 'tensel/internal';
import type { Task } from '../../activity.ts';
import { byId } from '../../dom.ts';
import { download } from '../../download.ts';
import { engine } from '../../engine/client.ts';
import type { RunRequest } from '../../engine/inputs.ts';
import type { Job } from '../../engine/jobs.ts';
import type { ModelFacts, ModelRequest } from '../../engine/models.ts';
import { kindOf } from '../../failures.ts';
import { Times } from '../../times.ts';
import { counted, fileSize } from '../../wording.ts';
import { showGraph } from './graph.ts';
import { readInputs, showInputs } from './inputs.ts';
import { clearOutputs, showOutputs } from './outputs.ts';
import { clearProfile, showProfile } from './profile.ts';

export interface Example {
  name: string;
  url: URL;
}

type ModelFiles = Omit<ModelRequest, 'id'>;

const times = new Times(byId('model-times'));
/** A choice that is still to be opened. */
let chosen: ModelFiles | Example | undefined;
let shown: (ModelFacts & { request: ModelRequest }) | undefined;
let modelCount = 0;

export function isModelFile({ name }: File): boolean {
  return /\.(mnn|onnx|tflite)$/i.test(name);
}

/** Whether the model on show could not be read, which other weights may mend. */
export function lacksFiles(): boolean {
  return shown?.refusal !== undefined && shown.missing.length === 0;
}

export function chooseExample(example: Example): void {
  chosen = example;
}

/** Files with no model among them join the model that waits for them, or replace its weights of the same name. */
export function chooseModelFiles(files: File[]): void {
  const open = chosen && 'file' in chosen ? chosen : shown?.request;
  const kept = open?.weights.filter((weights) => !files.some(({ name }) => name === weights.name)) ?? [];
  const isUnread = open?.file !== shown?.request.file;
  if (open && !files.some(isModelFile) && (isUnread || lacksFiles() || kept.length < open.weights.length)) {
    chosen = { file: open.file, weights: [...files, ...kept] };
    return;
  }
  const file = files.find(isModelFile) ?? files[0];
  chosen = { file, weights: files.filter((other) => other !== file) };
}

function showModel(request: ModelRequest, facts: ModelFacts): void {
  const { file, weights } = request;
  const size = [file, ...weights].reduce((sum, { size }) => sum + size, 0);
  const summary = [FORMAT_NAMES[facts.format], fileSize(size), counted(facts.nodes, 'node')];
  shown = { ...facts, request };
  byId('model-name').textContent = file.name;
  byId('model-facts').textContent = summary.join(' · ');
  clearOutputs();
  clearProfile();
  times.turnTo('');
  // The model runs meanwhile.
  void showGraph(file, facts.missing);
  if (facts.refusal) byId('inputs').hidden = true;
  else showInputs(facts.inputs);
}

/** A model that is refused stays chosen, so that the next run tries it again. */
async function open(files: ModelFiles, { signal, report }: Task): Promise<void> {
  const request = { ...files, id: ++modelCount };
  report({ label: 'Reading the model' });
  const facts = await engine
    .call(signal, (api) => api.openModel(request))
    .catch((error) => {
      if (signal.aborted || kindOf(error) !== 'invalid-model') throw error;
      // A file that is no model leaves the earlier one in place.
      if (chosen === files) chosen = shown?.refusal && shown.request;
      throw new TenselError('invalid-model', `“${files.file.name}” cannot be opened: ${messageOf(error)}`);
    });
  showModel(request, facts);
  if (facts.refusal) throw new TenselError(facts.refusal.code, facts.refusal.message);
  chosen = undefined;
}

function describeFeed({ settings, feed }: Omit<RunRequest, 'backend'>): string {
  if (feed) return `“${feed.picture.name}”`;
  const typed = settings.filter(({ values }) => values.length > 0).length;
  if (typed === 0) return 'noise';
  return typed < settings.length ? 'your values and noise' : 'your values';
}

export async function runModel({ picture, backend }: Job, task: Task): Promise<string> {
  if (chosen && 'url' in chosen) await download(chosen, task, (file) => open({ file, weights: [] }, task));
  else if (chosen) await open(chosen, task);
  if (!shown) return 'No model is open yet.';

  const { request } = shown;
  const inputs = readInputs(picture);
  times.turnTo(JSON.stringify([request.id, inputs.settings.map(({ shape }) => shape), inputs.feed?.picture.url]));
  task.report({ label: 'Running' });
  const [{ profile }, time] = await times.run(
    () => engine.call(task.signal, (api) => api.runModel(request, { ...inputs, backend })),
    ({ outputs }) => showOutputs(outputs),
  );
  showProfile(profile);
  return `Ran on ${describeFeed(inputs)} ${time}.`;
}
