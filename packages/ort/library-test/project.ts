// A user's project outside the checkout, with libraries that import ONNX Runtime.
import { execFile } from 'node:child_process';
import { cp, readdir, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const LIBRARIES = {
  'transformers-3': 'npm:@huggingface/transformers@3.8.1',
  'transformers-4': 'npm:@huggingface/transformers@4.3.2',
  '@ricky0123/vad-node': '0.0.3',
  '@gutenye/ocr-node': '1.4.8',
};

// What `npm run` tells its script about this repository would mislead an npm that works elsewhere.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package_|lifecycle_|config_local_prefix)/i.test(name)),
);

const run = async (cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;

export async function installOnTensel(folder) {
  const release = here('../../../release');
  const nameOf = (tarball) => tarball.replace(/-\d+\.\d+\.\d+.*/, '').replace(/^tensel-/, '@tensel/');
  const own = Object.fromEntries((await readdir(release)).map((file) => [nameOf(file), `file:${join(release, file)}`]));
  const overrides = { ...own, 'onnxruntime-node': own['@tensel/ort'], 'onnxruntime-web': own['@tensel/ort'] };
  await cp(here('programs'), folder, { recursive: true });
  await writeFile(join(folder, 'package.json'), JSON.stringify({ type: 'module', dependencies: LIBRARIES, overrides }));
  const install = () => run(folder, 'npm', 'install', '--no-audit', '--no-fund', '--ignore-scripts');
  // A download may fail once.
  await install().catch(install);
}

/** A copy of such a project, with the real onnxruntime-node. */
export async function copyOntoPeer(project, folder) {
  await cp(project, folder, { recursive: true, verbatimSymlinks: true });
  const place = join(folder, 'node_modules/onnxruntime-node');
  await rm(place, { recursive: true });
  await symlink(await realpath(here('../node_modules/onnxruntime-node')), place);
}

/** The last line that one of the programs prints, as JSON. */
export const resultOf = async (folder, program, ...args) =>
  JSON.parse((await run(folder, process.execPath, program, ...args)).trim().split('\n').at(-1));
