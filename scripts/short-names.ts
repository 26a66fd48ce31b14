// Writes `build/short-names.json`: the members that the build renames, since no minifier can know that it may.
// With `--check` it writes nothing, and fails if one of them is no longer safe to rename.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kept, members, mentions } from './members.ts';
import { root } from './workspace.ts';

const TABLE = join(root, 'scripts/build/short-names.json');
/** The commonest letters of minified code first. */
const LETTERS = [...'tesnraoiclupfhdmgywbvMOkqEBCUHKZASILRNPDFGJQTVWXY'];

const usesOf = (name: string): number => mentions.filter((mention) => mention === name).length;

if (process.argv.includes('--check')) {
  const table: Record<string, string> = JSON.parse(readFileSync(TABLE, 'utf8'));
  const unsafe = Object.keys(table).filter((name) => kept.has(name) || usesOf(table[name]) > 0);
  if (unsafe.length > 0) {
    console.error(`The build must not rename ${unsafe.join(', ')}: run \`npm run short-names\`.`);
    process.exitCode = 1;
  }
} else {
  const long = [...members].filter((name) => /^[a-z]\w{3,}$/.test(name) && !kept.has(name) && usesOf(name) > 0);
  const short = ['', ...LETTERS]
    .flatMap((last) => LETTERS.map((first) => first + last))
    .filter((name) => !kept.has(name) && usesOf(name) === 0);
  const pairs = long.sort((a, b) => usesOf(b) - usesOf(a)).map((name, rank) => [name, short[rank]]);
  writeFileSync(TABLE, `${JSON.stringify(Object.fromEntries(pairs.sort()), null, 2)}\n`);
}
