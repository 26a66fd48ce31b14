import type { BackendName } from 'tensel';
import { present } from './activity.ts';
import { bar, element, fillTable } from './dom.ts';
import type { Measured } from './engine/task.ts';
import { BACKEND_LABELS, duration, sentence } from './wording.ts';

/** A first run that is quicker than this is repeated unasked. */
const REPEAT_MILLISECONDS = 2000;

/** A card that compares the backends on one piece of work. */
export class Times {
  readonly #card: HTMLElement;
  readonly #runs = new Map<BackendName, number[]>();
  #subject: string | undefined;

  constructor(card: HTMLElement) {
    this.#card = card;
  }

  /** Forgets the times of any other work. */
  turnTo(subject: string): void {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#runs.clear();
    this.#card.hidden = true;
  }

  /** Runs and shows the work. Resolves to the last run, and to the words for its time. */
  async run<Run extends Measured>(work: () => Promise<Run>, show: (run: Run) => void): Promise<[Run, string]> {
    let run = await work();
    show(run);
    if (this.#add(run) === 1 && run.milliseconds < REPEAT_MILLISECONDS) {
      run = await work();
      this.#add(run);
    }
    return [run, `in ${duration(run.milliseconds)} on ${BACKEND_LABELS[run.backend]}`];
  }

  /** Returns how many runs its backend has had. */
  #add({ backend, milliseconds, notes }: Measured): number {
    const runs = [...(this.#runs.get(backend) ?? []), milliseconds];
    this.#runs.set(backend, runs);
    const slowest = Math.max(...[...this.#runs.values()].map((times) => Math.min(...times)));
    const rows = [...this.#runs].map(([name, times]) => {
      const best = Math.min(...times);
      return [BACKEND_LABELS[name], duration(times[0]), element('div', {}, duration(best), bar(best / slowest))];
    });
    const table = element('table', { className: 'times' });
    fillTable(table, ['Backend', 'First run', 'Best'], rows);
    const remarks = ['a first run may also write and compile code', ...notes.map(({ message }) => message)];
    const hint = element('p', { className: 'hint' }, remarks.map(sentence).join(' '));
    this.#card.replaceChildren(element('h2', {}, 'Time'), table, hint);
    present(this.#card);
    return runs.length;
  }
}
