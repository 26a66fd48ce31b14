// Full disks, closed pipes, and files that are not what they seem.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import {
  integerField,
  messageField,
  OnnxWriter,
  onnxTypes,
  stringField,
  tensorHeader,
} from '@tensel/testing/onnx-writer';
import sharp from 'sharp';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { inspect } from '../src/commands/inspect.ts';
import { upscale } from '../src/commands/upscale.ts';
import { save } from '../src/files.ts';
import { filesFor, readInputs } from '../src/models/inputs.ts';
import { createWorkspace, expectFailure, programPath, rootPath, runProcess, samplePath } from './program.ts';

const { folder, path, write } = createWorkspace();
const upscalerPath = rootPath('packages/vision/models/upscaler.mnn');

const blank = (width) => sharp({ create: { width, height: 1, channels: 3, background: 'white' } });

beforeAll(async () => {
  await sharp(samplePath).extract({ left: 92, top: 26, width: 98, height: 48 }).toFile(path('word.png'));
  await blank(1).toFile(path('blank.png'));
});

describe.skipIf(process.platform === 'win32')('in a shell', () => {
  const shell = (script) =>
    runProcess('sh', ['-c', `tensel() { "$0" "$PROGRAM" "$@"; }; ${script}`, process.execPath], {
      cwd: folder,
      env: { ...process.env, PROGRAM: programPath, UPSCALER: upscalerPath },
    });

  test('a write that fails half way leaves the old file, and nothing else', async () => {
    mkdirSync(path('full'));
    write('full/large.png', 'the old file');
    expectFailure(
      await shell('ulimit -f 1; tensel upscale word.png -o full/large.png'),
      1,
      /cannot write full\/large\.png/,
    );
    expect(readdirSync(path('full'))).toEqual(['large.png']);
    expect(readFileSync(path('full/large.png'), 'utf8')).toBe('the old file');
  });

  test('results that do not fit on the disk are a failure of one line', async () => {
    const result = await shell('ulimit -f 1; tensel run "$UPSCALER" -i word.png --size 8x8 --json > results.json');
    expectFailure(result, 1, /cannot write to standard output/);
  });

  test('a picture may come through a pipe', async () => {
    const { stdout, stderr } = await shell('cat word.png | tensel run "$UPSCALER" -i /dev/stdin --size 2x2');
    expect(stdout, stderr).toContain('[1, 3, 4, 4]');
  });

  test('a file that is replaced keeps its permissions, and the links to it', async () => {
    write('private.txt', 'old');
    chmodSync(path('private.txt'), 0o600);
    symlinkSync('private.txt', path('link.txt'));
    await save(path('link.txt'), 'new');
    expect(readFileSync(path('private.txt'), 'utf8')).toBe('new');
    expect([statSync(path('private.txt')).mode & 0o777, lstatSync(path('link.txt')).isSymbolicLink()]).toEqual([
      0o600,
      true,
    ]);
  });
});

test('every drawing is written after the readers of both streams have left', async () => {
  const child = spawn(
    process.execPath,
    [programPath, 'ocr', 'blank.png', 'blank.png', 'blank.png', '--draw', 'unread'],
    {
      cwd: folder,
    },
  );
  child.stdout.destroy();
  child.stderr.destroy();
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(readdirSync(path('unread'))).toHaveLength(3);
});

test('a result too large for its format is refused before the model is loaded', async () => {
  await blank(8192).toFile(path('wide.png'));
  const refusal = /wide\.webp would have 16384x2 pixels, but a side of a \.webp file is at most 16383/;
  await expect(upscale(path('wide.png'), { output: path('wide.webp') })).rejects.toThrow(refusal);
});

test("inspect --svg refuses to overwrite the model's weights", async () => {
  const writer = new OnnxWriter();
  const location = messageField(13, stringField(1, 'location'), stringField(2, 'weights.bin'));
  writer.add(messageField(5, tensorHeader('w', onnxTypes.float32, [1]), location, integerField(14, 1)));
  write('split.onnx', writer.output(writer.node('Add', [writer.input('x', 'float32', [1]), 'w'])).bytes());
  write('split.mnn', readFileSync(upscalerPath));
  for (const [model, file] of [
    ['split.onnx', 'weights.bin'],
    ['split.mnn', 'split.mnn.weight'],
  ]) {
    write(file, 'four');
    await expect(inspect(path(model), { svg: path(file) })).rejects.toThrow(
      `${file} is an input and would be overwritten`,
    );
    expect(readFileSync(path(file), 'utf8')).toBe('four');
  }
});

describe('--input', () => {
  const ports = [{ name: 'x', dtype: 'float32', shape: [1] }];

  test('takes a file whose name has an equals sign', () => {
    write('date=1.npy', '');
    const before = process.cwd();
    process.chdir(folder);
    onTestFinished(() => process.chdir(before));
    expect([...filesFor(ports, { input: ['date=1.npy'] })]).toEqual([['x', 'date=1.npy']]);
    expect(() => filesFor(ports, { input: ['date=2.npy'] })).toThrow('there is no input "date"');
  });

  test('points from a table to .npy', async () => {
    write('table.csv', '1,2,3\n');
    await expect(readInputs(ports, { input: [path('table.csv')] })).rejects.toThrow(
      /table\.csv: an input is a \.npy file or a picture/,
    );
  });
});
