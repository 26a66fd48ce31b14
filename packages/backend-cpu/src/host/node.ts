import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import type { Thread } from '../runtime/protocol.ts';
import { cpuQuota } from './cgroups.ts';

const builtIn = createRequire(process.execPath);
let quota: number | undefined;

/** Node 20 counts the machine's cores, whatever a container may use. Deno does not, and would ask for leave to read. */
export function availableCores(): number {
  const hasQuotas = process.platform === 'linux' && !process.versions.deno;
  quota ??= hasQuotas ? cpuQuota((path) => builtIn('node:fs').readFileSync(path, 'utf8')) : Infinity;
  return Math.min(availableParallelism(), Math.ceil(quota));
}

/** It blocks, since `waitAsync` would let the process end while only workers are busy. */
export const sleepOn = Atomics.wait;

// A worker that is stopped while it loads an add-on aborts the whole process. So it loads one only inside a gate, a
// shared word which whoever stops it closes first. The end of the process stops workers too.
const [OPEN, LOADING, CLOSED] = [0, 1, 2];
const LONGEST_LOAD_MS = 5000;
const openGates = new Set<Int32Array>();

function closeGate(gate: Int32Array): void {
  if (Atomics.exchange(gate, 0, CLOSED) === LOADING) Atomics.wait(gate, 0, CLOSED, LONGEST_LOAD_MS);
  openGates.delete(gate);
  if (openGates.size === 0) process.off('exit', closeGates);
}

function closeGates(): void {
  openGates.forEach(closeGate);
}

/** For a worker: the functions of a `MachineCode`. */
const BINDING_SOURCE = `
import { createRequire } from 'node:module';
import { parentPort, workerData as gate } from 'node:worker_threads';
const callers = new Map();
function loadCaller({ addon, address, result, parameters }) {
  if (Atomics.compareExchange(gate, 0, ${OPEN}, ${LOADING}) !== ${OPEN}) process.exit();
  try {
    const koffi = createRequire(addon)(addon);
    // Only this gives the thread the stack that calls run on.
    koffi.load(null);
    callers.set(address, koffi.decode(BigInt(address), koffi.proto(result, parameters)));
  } finally {
    Atomics.sub(gate, 0, ${LOADING});
    Atomics.notify(gate, 0);
  }
}
function bindMachineCode({ caller, entries }) {
  if (!callers.has(caller.address)) loadCaller(caller);
  const call = callers.get(caller.address);
  return entries.map((entry) => (record, arena, scratch) => void call(record >>> 0, arena >>> 0, scratch >>> 0, entry));
}`;

export function startThread(source: string, onDeath: (reason: string) => void): Thread {
  // Loading this takes up to 10 ms, which a run on one thread need not wait for.
  const { Worker }: typeof import('node:worker_threads') = builtIn('node:worker_threads');
  const program = `${BINDING_SOURCE}${source}\nparentPort.on('message', receive);`;
  const gate = new Int32Array(new SharedArrayBuffer(4));
  // The caller's flags and preloads are not for this thread.
  const options = { execArgv: [], env: {}, workerData: gate };
  const worker = new Worker(new URL(`data:text/javascript,${encodeURIComponent(program)}`), options);
  if (openGates.size === 0) process.on('exit', closeGates);
  openGates.add(gate);
  worker.on('error', (error) => onDeath(error.message));
  const onExit = (code: number): void => onDeath(`it exited with code ${code}`);
  worker.on('exit', onExit);
  worker.unref();
  return {
    post: (message) => worker.postMessage(message),
    stop() {
      closeGate(gate);
      // Deno tells of the exit before `terminate` returns, and it is no death.
      void worker.off('exit', onExit).terminate();
    },
  };
}
