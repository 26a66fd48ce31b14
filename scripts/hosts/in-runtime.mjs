import { readFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { check } from './checks.mjs';

console.log(JSON.stringify(await check(JSON.parse(readFileSync('settings.json', 'utf8')), Worker)));
