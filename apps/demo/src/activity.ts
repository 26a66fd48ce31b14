// The one task that is under way: its status line, its progress, and its failure.
import { messageOf } from '@tensel/ops/internal';
import { byId } from './dom.ts';
import type { Report, Stage } from './engine/task.ts';
import { sentence } from './wording.ts';

export interface Task {
  /** Aborts when another task starts. A task then leaves the page alone. */
  signal: AbortSignal;
  report: Report;
}

const main = document.querySelector('main') as HTMLElement;
const progress = byId<HTMLProgressElement>('progress');
let current: AbortController | undefined;

function showStage({ label, amount = '', share }: Stage): void {
  const status = byId('status');
  // Screen readers announce every change to it.
  if (status.textContent !== label) status.textContent = label;
  byId('amount').textContent = amount;
  if (share === undefined) progress.removeAttribute('value');
  else progress.value = share;
}

function setTask(controller: AbortController | undefined, label: string): void {
  current?.abort();
  current = controller;
  main.toggleAttribute('data-busy', isBusy());
  progress.hidden = !isBusy();
  byId('run').textContent = isBusy() ? 'Stop' : 'Run again';
  showStage({ label });
}

export function isBusy(): boolean {
  return current !== undefined;
}

export function showError(error: unknown): void {
  byId('error').textContent = sentence(messageOf(error));
}

export function clearError(): void {
  byId('error').textContent = '';
}

/** Ends the task that is under way, if there is one. */
export function rest(status: string): void {
  setTask(undefined, status);
}

/** Runs `work` in place of the task that is under way. It resolves to the status to leave. */
export async function perform(work: (task: Task) => Promise<string>): Promise<void> {
  const controller = new AbortController();
  const { signal } = controller;
  setTask(controller, 'Starting');
  clearError();
  const report = (stage: Stage): void => {
    if (!signal.aborted) showStage(stage);
  };
  try {
    const status = await work({ signal, report });
    if (!signal.aborted) rest(status);
  } catch (error) {
    if (signal.aborted) return;
    rest('');
    showError(error);
  }
}
