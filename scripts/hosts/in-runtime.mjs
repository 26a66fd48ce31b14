import { readFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { checkCpu, checkGpu } from './checks.mjs';

const check = process.argv[2] === 'webgpu' ? checkGpu : checkCpu;
console.log(JSON.stringify(await check(JSON.parse(readFileSync('settings.json', 'utf8')), Worker)));
