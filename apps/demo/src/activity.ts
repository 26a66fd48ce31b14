// The one task that is under way: its status line, its progress, its failure, and which results on show are its own.
import { byId } from './dom.ts';
import type { Report, Stage } from './engine/task.ts';
import { explain } from './failures.ts';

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

/** Shows elements that hold what the task has found. They count as out of date from the start of the next one. */
export function present(...results: HTMLElement[]): void {
  for (const result of results) {
    result.hidden = false;
    result.dataset.result = 'current';
  }
}

function showError(sentence: string): void {
  byId('error').textContent = sentence;
  main.toggleAttribute('data-failed', sentence !== '');
}

function outdateResults(): void {
  for (const result of main.querySelectorAll<HTMLElement>('[data-result]')) result.dataset.result = 'stale';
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
  showError('');
  outdateResults();
  const report = (stage: Stage): void => {
    if (!signal.aborted) showStage(stage);
  };
  try {
    const status = await work({ signal, report });
    if (!signal.aborted) rest(status);
  } catch (error) {
    if (signal.aborted) return;
    rest('');
    showError(explain(error));
  }
}

/** Reports a failure that came about outside any task. */
export function fail(error: unknown): void {
  void perform(() => Promise.reject(error));
}
