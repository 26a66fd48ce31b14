import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createProgram } from '../src/program.ts';
import { createWorkspace, expectFailure, programPath, rootPath, runNode } from './program.ts';

const { tensel } = createWorkspace();

test('--help and --version', async () => {
  expect(await tensel('--help')).toMatchObject({ code: 0, stdout: expect.stringMatching(/ocr.*check.*Examples/s) });
  expect((await tensel('run', '--help')).stdout).toMatch(/--input.*--backend.*\$ tensel run/s);
  const { version } = JSON.parse(readFileSync(rootPath('apps/cli/package.json'), 'utf8'));
  expect(await tensel('--version')).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  expect(await tensel()).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('Usage') });
});

test.each([
  ['ocrr', /unknown command.*ocr\?/],
  ['ocr', /missing required argument/],
  ['ocr a.png --backend cuda', /auto, cpu, webgpu, reference/],
  ['ocr a.png --threads 0', /whole number/],
  ['run m.onnx --scale 1/0', /a number/],
  ['bench m.onnx --shape big', /1x3x224x224/],
])('`tensel %s` is wrong usage', async (args, message) => {
  expectFailure(await tensel(...args.split(' ')), 2, message);
});

test('a terminal gets colour, unless NO_COLOR is set', async () => {
  const args = ['--import', 'data:text/javascript,process.stderr.isTTY=true', programPath, 'inspect', 'absent.onnx'];
  expect((await runNode(args, { env: { TERM: 'xterm' } })).stderr).toContain('\x1b[31merror:');
  expect((await runNode(args, { env: { TERM: 'xterm', NO_COLOR: '1' } })).stderr).toMatch(/^error:/);
});

const manual = readFileSync(rootPath('docs/cli.md'), 'utf8');

test('the manual has every option', () => {
  const program = createProgram();
  const flags = [program, ...program.commands].flatMap(({ options }) => options.map(({ long }) => long));
  expect(flags.filter((flag) => !manual.includes(flag))).toEqual([]);
});

test('every example in the help, the manual and the README is valid usage', () => {
  let help = '';
  const program = createProgram();
  for (const command of [program, ...program.commands]) {
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  }
  const text = help + manual + readFileSync(rootPath('apps/cli/README.md'), 'utf8');
  const examples = [...text.matchAll(/^(?: +\$ )?(?:npx )?tensel (?!help)([^#|\n]+)/gm)].map(([, line]) =>
    line.trim().split(' '),
  );
  expect(examples.length).toBeGreaterThan(20);
  for (const args of examples) {
    const parser = createProgram();
    let ran = '';
    for (const command of parser.commands) command.action(() => (ran = command.name()));
    parser.parse(args, { from: 'user' });
    expect(ran).toBe(args[0]);
  }
});
