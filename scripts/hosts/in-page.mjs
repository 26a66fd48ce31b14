import { checkCpu, checkGpu } from './checks.mjs';

const check = location.hash === '#webgpu' ? checkGpu : checkCpu;
const settings = await (await fetch('settings.json')).json();
const report = await check(settings, Worker).catch((error) => ({ error: `${error}\n${error.stack}` }));
await fetch('report', { method: 'POST', body: JSON.stringify(report) });
