import { Worker } from 'node:worker_threads';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Heap } from '../src/runtime/heap.ts';
import { DONE, LONGEST_SHORT_PHASE, PLACE_BITS, SLEEPERS, TICKET } from '../src/runtime/protocol.ts';
import { Stopwatch } from '../src/runtime/stopwatch.ts';
import { ThreadPool } from '../src/runtime/thread-pool.ts';
import { bindTicketLoop, compileTicketLoop } from '../src/runtime/ticket-loop.ts';

afterEach(() => {
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

/** A launch of tasks that wait for nothing. Each calls `kernel`, in JavaScript, with its own number. */
function launchOf(pool, count, kernel) {
  const { heap } = pool;
  const tasks = Array.from({ length: count + 1 }, (_, task) => task);
  const table = tasks.flatMap((task) => [0, 2 * (count + 1) + 3 * task]);
  const words = [...table, ...tasks.flatMap((task) => [0, 1, task])];
  const job = heap.allocate(4 * words.length);
  heap.write('i32', job, words);
  const library = { functions: [(record) => kernel(heap.array('i32', record, 1)[0])] };
  pool.join(library);
  return { library, job, first: 0, end: count, arena: 0, claims: 0, scratch: 0, scratchBytes: 0, threads: 1 };
}

/** Clocks that move only when they are told to. */
function stopClocks() {
  const clock = { now: 0 };
  vi.spyOn(Date, 'now').mockImplementation(() => clock.now);
  vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  return clock;
}

const numbersTo = (count) => Array.from({ length: count }, (_, index) => index);

describe.each([
  ['shared memory', true],
  ['a page without shared memory', false],
])('%s', (_name, isShared) => {
  function openPool() {
    if (!isShared) vi.stubGlobal('SharedArrayBuffer', undefined);
    const pool = new ThreadPool(new Heap());
    vi.unstubAllGlobals();
    expect(pool.heap.shared).toBe(isShared);
    return pool;
  }

  test('each task runs once and in order, however many there are', async () => {
    const pool = openPool();
    const seen = [];
    await pool.run(launchOf(pool, 40_000, (task) => seen.push(task)));
    expect(seen).toEqual(numbersTo(40_000));
  });

  test('two launches alternate, and neither loses or repeats a task', async () => {
    const pool = openPool();
    const clock = stopClocks();
    const events = [];
    const launches = ['a', 'b'].map((name) =>
      launchOf(pool, 60, (task) => {
        events.push({ name, task });
        clock.now++;
      }),
    );
    await Promise.all(launches.map((launch) => pool.run(launch)));
    for (const name of ['a', 'b']) {
      expect(events.filter((event) => event.name === name).map(({ task }) => task)).toEqual(numbersTo(60));
    }
    expect(events.map(({ name }) => name).join('')).toMatch(/^(a{1,12}b{1,12})+a{0,12}$/);
  });
});

test('a launch that waits for the threads rejects on its signal, before the one that has them ends', async () => {
  const pool = new ThreadPool(new Heap());
  // As a worker would, it takes the second task and holds on to it.
  const holding = pool.run(launchOf(pool, 2, () => Atomics.add(pool.heap.words(), TICKET, 1)));
  const controller = new AbortController();
  const kernel = vi.fn();
  const waiting = pool.run({ ...launchOf(pool, 1, kernel), signal: controller.signal });
  setTimeout(() => controller.abort('enough'));
  await expect(waiting).rejects.toBe('enough');
  Atomics.add(pool.heap.words(), DONE, 1);
  await holding;
  expect(kernel).not.toHaveBeenCalled();
});

test("a stopwatch counts a launch's own tasks, and neither the event loop nor other launches", async () => {
  const pool = new ThreadPool(new Heap());
  const clock = stopClocks();
  let hogging = setImmediate(function hog() {
    clock.now += 1000;
    hogging = setImmediate(hog);
  });
  const stopwatch = new Stopwatch();
  const timed = launchOf(pool, 50, () => clock.now++);
  const other = launchOf(pool, 50, () => (clock.now += 3));
  await Promise.all([pool.run({ ...timed, stopwatch }), pool.run(other)]);
  clearImmediate(hogging);
  expect(clock.now).toBeGreaterThan(1000);
  expect(stopwatch.milliseconds).toBe(50);
});

test('a kernel that throws fails its launch alone', async () => {
  const pool = new ThreadPool(new Heap());
  const failing = launchOf(pool, 3, () => {
    throw new Error('trap');
  });
  const seen = [];
  const results = await Promise.allSettled([pool.run(failing), pool.run(launchOf(pool, 3, (task) => seen.push(task)))]);
  expect([results[0].reason.message, seen]).toEqual(['trap', [0, 1, 2]]);
});

/** Runs a job of two tasks, of which `takeOver` gets the second, as a worker would. Gives the pool's words. */
async function runShared(takeOver) {
  const pool = new ThreadPool(new Heap());
  const words = pool.heap.words();
  const kernel = () => {
    Atomics.add(words, TICKET, 1);
    takeOver(words);
  };
  await pool.run(launchOf(pool, 2, kernel));
  return words;
}

test('a caller that waits long for a worker goes to sleep, and leaves no count behind', async () => {
  const endTaskOnceCallerSleeps = `
    const words = require('node:worker_threads').workerData;
    while (Atomics.load(words, ${SLEEPERS}) === 0);
    Atomics.add(words, ${DONE}, 1);
    Atomics.notify(words, ${DONE});`;
  const words = await runShared((workerData) => new Worker(endTaskOnceCallerSleeps, { eval: true, workerData }));
  expect([words[DONE], words[SLEEPERS]]).toEqual([2, 0]);
});

test("a sleeping caller's timers still run", async () => {
  const words = await runShared((shared) => setTimeout(() => Atomics.add(shared, DONE, 1), 50));
  expect([words[DONE], words[SLEEPERS]]).toEqual([2, 0]);
});

describe('claims', () => {
  /** Phases of these lengths, and cleared claims. */
  function claimingLaunchOf(pool, lengths, kernel) {
    const starts = lengths.map((_, phase) => lengths.slice(0, phase).reduce((sum, length) => sum + length, 0));
    const phases = lengths.flatMap((length, phase) => Array(length).fill(starts[phase]));
    const launch = launchOf(pool, phases.length, kernel);
    for (const [task, phase] of [...phases, phases.length].entries())
      pool.heap.words()[launch.job / 4 + 2 * task] = phase;
    const claims = pool.heap.allocate(4 * phases.length);
    pool.heap.array('i32', claims, phases.length).fill(0);
    return { ...launch, claims };
  }

  /** The tasks that threads at these places get, if they come in this order. */
  function tasksFor(lengths, places) {
    const pool = new ThreadPool(new Heap());
    const seen = [];
    const { library, job, end, claims } = claimingLaunchOf(pool, lengths, (task) => seen.push(task));
    const runTask = bindTicketLoop(compileTicketLoop(pool.heap), pool.heap, library.functions);
    for (const place of places) runTask(job, 0, end, 0, 0, claims, place * 2 ** PLACE_BITS, 0, 0, 1);
    return seen;
  }

  test('in a short phase, each thread starts from its own place, whoever comes first', () => {
    expect(tasksFor([4, 6], [0, 0.5, 0, 0.5, 0.5, 0, 0.5, 0, 0, 0.5])).toEqual([0, 2, 1, 3, 7, 4, 8, 5, 6, 9]);
  });

  test("a thread that has done its part takes over the others'", () => {
    expect(tasksFor([4, 1], [0.5, 0.5, 0.5, 0.5, 0.5, 0.5])).toEqual([2, 3, 0, 1, 4]);
  });

  test('a long phase goes in order', () => {
    const length = LONGEST_SHORT_PHASE + 1;
    expect(tasksFor([length, 2], Array(length + 2).fill(0.5))).toEqual([...numbersTo(length), length + 1, length]);
  });

  test('they outlast a slice that is cut short in the middle of a phase', async () => {
    const pool = new ThreadPool(new Heap());
    const clock = stopClocks();
    const seen = [[], []];
    const launches = seen.map((tasks) =>
      claimingLaunchOf(pool, [LONGEST_SHORT_PHASE, 30], (task) => {
        tasks.push(task);
        clock.now++;
      }),
    );
    await Promise.all(launches.map((launch) => pool.run(launch)));
    expect(seen).toEqual([numbersTo(LONGEST_SHORT_PHASE + 30), numbersTo(LONGEST_SHORT_PHASE + 30)]);
  });
});
