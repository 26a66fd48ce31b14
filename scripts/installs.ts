// The two ways to install Tensel, each tried in an empty folder.
import assert from 'node:assert/strict';
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { mobileNetV2 } from '@tensel/testing/seeded-models';
import { PORTRAIT_SVG } from '@tensel/testing/vision-jobs';
import { run } from './run.ts';
import { libraries, type Package, root, shortName } from './workspace.ts';

const NOT_SOURCE = ['.git', '.turbo', 'node_modules', 'dist'];
const STRICT = ['--noEmit', '--strict', '--exactOptionalPropertyTypes', '--skipDefaultLibCheck', '--target', 'es2022'];
const IN_NODE = ['--module', 'nodenext', '--lib', 'es2022', '--types', 'node'];
const IN_BROWSER = ['--module', 'preserve', '--lib', 'es2022,dom', '--types', '@webgpu/types'];

async function install(folder: string, specifiers: string[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'package.json'), '{ "type": "module" }');
  const attempt = (): Promise<string> =>
    run(folder, 'npm', 'install', '--no-audit', '--no-fund', '@types/node@20', ...specifiers);
  // A download may fail once.
  await attempt().catch(attempt);
}

async function tryCommand(folder: string): Promise<void> {
  await cp(join(root, 'scripts/sample.png'), join(folder, 'sample.png'));
  const tensel = join(folder, 'node_modules/.bin/tensel');
  const { lines } = JSON.parse(await run(folder, tensel, 'ocr', 'sample.png', '--json'));
  assert.equal(lines[0].text, 'Hello from Tensel');
  const { width } = JSON.parse(await run(folder, tensel, 'upscale', 'sample.png', '--output', 'large.png', '--json'));
  assert.equal(width, 960);
  await writeFile(join(folder, 'portrait.svg'), PORTRAIT_SVG);
  const { faces } = JSON.parse(await run(folder, tensel, 'faces', 'portrait.svg', '--json'));
  assert.equal(faces.length, 1);
  assert.match(await run(folder, tensel, 'cutout', 'portrait.svg', '--output', 'cutout.png'), /256x256/);
}

async function tryReadmeExample(folder: string): Promise<void> {
  const example = (await readFile(join(root, 'README.md'), 'utf8')).match(/^```js\n(.*?)^```$/ms);
  assert(example, 'README.md has no js example');
  await writeFile(join(folder, 'example.js'), example[1]);
  await writeFile(join(folder, 'model.onnx'), mobileNetV2().bytes);
  assert.match(await run(folder, process.execPath, 'example.js'), /Float32Array/);
}

/** Compiles the programs in `consumer/`, which between them import every library, and runs the one for Node. */
async function tryTypes(folder: string, specifierOf: (library: Package) => string): Promise<void> {
  for (const [file, flags] of Object.entries({ 'node.ts': IN_NODE, 'browser.ts': IN_BROWSER })) {
    const program = await readFile(join(root, 'scripts/consumer', file), 'utf8');
    const rename = (text: string, library: Package): string =>
      text.replaceAll(`'${library.manifest.name}'`, `'${specifierOf(library)}'`);
    await writeFile(join(folder, file), libraries.reduce(rename, program));
    await run(folder, 'tsc', ...STRICT, ...flags, file);
  }
  assert.equal(await run(folder, 'tsx', 'node.ts'), '15360 1 10 0,2 Hello from Tensel\n');
}

/** Both where Node can `require` an ES module and where it cannot. */
async function tryCommonJs(folder: string): Promise<void> {
  await cp(join(root, 'scripts/consumer/commonjs.cts'), join(folder, 'commonjs.cts'));
  await run(folder, 'tsc', ...STRICT.slice(1), ...IN_NODE.with(1, 'node16'), 'commonjs.cts');
  for (const flag of ['--experimental-require-module', '--no-experimental-require-module']) {
    assert.equal(await run(folder, process.execPath, flag, 'commonjs.cjs'), '-2 true\n');
  }
}

async function tryInstalled(folder: string, specifierOf: (library: Package) => string): Promise<void> {
  await tryCommand(folder);
  await tryReadmeExample(folder);
  await tryTypes(folder, specifierOf);
  await tryCommonJs(folder);
}

export async function tryTarballs(folder: string, tarballs: string[]): Promise<void> {
  await install(folder, tarballs);
  await tryInstalled(folder, ({ manifest }) => manifest.name);
}

/** The working tree goes into a repository of its own, so that what is not committed yet is tried too. */
export async function tryGitInstall(folder: string): Promise<void> {
  const [repository, project] = [join(folder, 'repository'), join(folder, 'project')];
  await cp(root, repository, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  const settings = ['user.name=release', 'user.email=', 'commit.gpgsign=false'].flatMap((each) => ['-c', each]);
  for (const command of [['init'], ['add', '--all'], ['commit', '--message', 'Try the working tree']]) {
    await run(repository, 'git', ...settings, ...command);
  }
  await install(project, [`git+${pathToFileURL(repository)}`]);
  await tryInstalled(project, (library) =>
    shortName(library) === 'tensel' ? 'tensel' : `tensel/${shortName(library)}`,
  );
}
