import { execFileSync } from 'node:child_process';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { testDataPath } from '@tensel/testing/data';
import { createTextReader } from '@tensel/vision';
import { runInNewProcess } from '../process.ts';
import { printTable, ratio } from '../table.ts';
import { median, timeOnce } from '../timing.ts';

const REPEATS = 3;
const COMMAND = fileURLToPath(new URL('../../cli/dist/index.js', import.meta.url));
const PEER = `import Ocr from '@gutenye/ocr-node';
console.log((await (await Ocr.create()).detect(args[0])).length);`;

const page = testDataPath('pictures', 'a4-page.png');

export async function benchPage(): Promise<void> {
  const [ours, theirs]: number[][] = [[], []];
  let [lines, peerLines] = [0, 0];
  const runCommand = (): void => {
    const args = [COMMAND, 'ocr', page, '--json', '--backend', 'cpu'];
    lines = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' })).lines.length;
  };
  const runPeer = (): void => {
    peerLines = runInNewProcess(PEER, [page]);
  };
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    ours.push(await timeOnce(runCommand));
    theirs.push(await timeOnce(runPeer));
  }
  printTable(`A dense A4 page, whole process, all cores, median of ${REPEATS}.`, [
    { Reader: 'tensel ocr', ms: median(ours), Lines: String(lines), Share: ratio(median(ours) / median(theirs)) },
    { Reader: '@gutenye/ocr-node', ms: median(theirs), Lines: String(peerLines), Share: ratio(1) },
  ]);
}

export async function benchStalls(): Promise<void> {
  const rows = [];
  for (const threads of [1, 2]) {
    const reader = await createTextReader({ backend: 'cpu', threads });
    const delays = monitorEventLoopDelay({ resolution: 1 });
    // With nothing to wait for, Node leaves its event loop while WebAssembly compiles, and that would count as a stall.
    const keepAlive = setInterval(() => {}, 1000);
    delays.enable();
    const time = await timeOnce(() => reader.read(page));
    await setTimeout(5);
    delays.disable();
    clearInterval(keepAlive);
    await reader.dispose();
    rows.push({ Threads: String(threads), 'First read, ms': time, 'Longest stall, ms': delays.max / 1e6 });
  }
  printTable('The event loop while the page is read.', rows);
}
