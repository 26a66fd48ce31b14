// Takes the pages of many files through one job, and goes on past those that fail.
import { extname, join, parse } from 'node:path';
import { invalidInput } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import { openDocument } from '@tensel/vision';
import { type CommonOptions, type PageRange, UsageError } from './arguments.ts';
import { drawMarks, type Marks } from './drawing.ts';
import { distinctNames, protectInputs } from './files.ts';
import { isPictureName, savePicture } from './pictures.ts';
import { withProgress } from './progress.ts';
import { canPrint, describeFailure, oneLine, paint, print, printJson, reportFailure } from './terminal.ts';

export interface BatchOptions extends CommonOptions {
  draw?: string;
  minConfidence?: number;
  pages?: PageRange[];
}

export interface Findings extends Marks {
  json: object;
  text: string[];
}

export interface Task {
  file: string;
  drawing: string | undefined;
}

export function planBatch(files: readonly string[], { draw }: BatchOptions): Task[] {
  if (draw === undefined) return files.map((file) => ({ file, drawing: undefined }));
  if (isPictureName(draw) && files.length > 1) throw new UsageError('with several pictures, --draw takes a folder');
  const drawings = isPictureName(draw)
    ? [draw]
    : distinctNames(files.map((file) => parse(file).name)).map((name) => join(draw, `${name}.boxes.png`));
  protectInputs(files, drawings);
  return files.map((file, index) => ({ file, drawing: drawings[index] }));
}

type Examine = (pixels: Pixels, onProgress: (share: number) => void) => Promise<Findings>;

/** What a result is about. A file of one page has no `page`. */
interface Subject {
  file: string;
  page?: number;
}

function nameOf({ file, page }: Subject): string {
  return page === undefined ? file : `${file}, page ${page}`;
}

/** A range may end past the file, so that `1-3` suits files of any length. */
function choosePages(count: number, ranges: readonly PageRange[] = [[1, count]]): number[] {
  const absent = ranges.find(([first]) => first > count);
  if (absent) invalidInput(`there is no page ${absent[0]}: the file has ${count}`);
  const pages = Array.from({ length: count }, (_, index) => index + 1);
  return pages.filter((page) => ranges.some(([first, last]) => page >= first && page <= last));
}

/** A file's first drawing has the name that was planned, and each later one adds its page. */
function withPage(path: string, page: number): string {
  const extension = extname(path);
  return `${path.slice(0, -extension.length)}.page-${page}${extension}`;
}

class Batch {
  readonly #tasks: readonly Task[];
  readonly #options: BatchOptions;
  readonly #examine: Examine;
  #hasPrinted = false;

  constructor(tasks: readonly Task[], options: BatchOptions, examine: Examine) {
    this.#tasks = tasks;
    this.#options = options;
    this.#examine = examine;
  }

  async run(): Promise<void> {
    for (const [index, task] of this.#tasks.entries()) {
      if (!this.#isWanted) return;
      const counter = this.#tasks.length > 1 ? `[${index + 1}/${this.#tasks.length}] ` : '';
      if (counter && !process.stderr.isTTY) process.stderr.write(`${oneLine(counter + task.file)}\n`);
      await this.#takeFile(task, counter).catch((error) => this.#fail({ file: task.file }, error));
    }
  }

  get #files(): string[] {
    return this.#tasks.map(({ file }) => file);
  }

  /** Drawings are still written when nobody reads the results. */
  get #isWanted(): boolean {
    return canPrint() || this.#options.draw !== undefined;
  }

  async #takeFile({ file, drawing }: Task, counter: string): Promise<void> {
    const { pageCount, decodePage } = await openDocument(file);
    for (const [index, page] of choosePages(pageCount, this.#options.pages).entries()) {
      if (!this.#isWanted) return;
      const subject = { file, page: pageCount > 1 ? page : undefined };
      try {
        const pixels = await decodePage(page);
        const findings = await withProgress(counter + nameOf(subject), (onProgress) =>
          this.#examine(pixels, onProgress),
        );
        if (drawing) await this.#draw(index === 0 ? drawing : withPage(drawing, page), subject, pixels, findings);
        this.#print(subject, findings);
      } catch (error) {
        this.#fail(subject, error);
      }
    }
  }

  /** A drawing that fails does not cost the findings. */
  async #draw(path: string, subject: Subject, pixels: Pixels, marks: Marks): Promise<void> {
    try {
      // The names of later pages were not known when the batch was planned.
      if (subject.page) protectInputs(this.#files, [path]);
      await savePicture(path, drawMarks(pixels, marks));
    } catch (error) {
      reportFailure(error, nameOf(subject));
    }
  }

  #print(subject: Subject, { json, text }: Findings): void {
    if (this.#options.json) {
      printJson({ ...subject, ...json });
      return;
    }
    const isOneOfSeveral = this.#tasks.length > 1 || subject.page !== undefined;
    if (isOneOfSeveral) print(paint('bold', `${this.#hasPrinted ? '\n' : ''}==> ${oneLine(nameOf(subject))} <==`));
    for (const line of text) print(line.split('\t').map(oneLine).join('\t'));
    this.#hasPrinted = true;
  }

  #fail(subject: Subject, error: unknown): void {
    reportFailure(error, nameOf(subject));
    if (this.#options.json) printJson({ ...subject, ...describeFailure(error) });
  }
}

export function runBatch(tasks: readonly Task[], options: BatchOptions, examine: Examine): Promise<void> {
  return new Batch(tasks, options, examine).run();
}
