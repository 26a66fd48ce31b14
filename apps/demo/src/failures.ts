// Tells failures that were worded for a visitor from the browser's own. Both the page and its workers use it.
import { type ErrorCode, messageOf, TenselError } from '@tensel/ops/internal';
import { sentence } from './wording.ts';

/** Only an error's name and message leave a worker, so the name carries Tensel's code. */
const CODED_NAME = /^TenselError (.+)$/;
const TRY_AGAIN = 'check the connection, and run again';

export function portable(error: unknown): unknown {
  if (!(error instanceof TenselError)) return error;
  return Object.assign(new Error(error.message), { name: `TenselError ${error.code}` });
}

/** The demo throws plain errors about what the visitor gave. Browsers throw other kinds. */
export function kindOf(error: unknown): ErrorCode | 'unforeseen' {
  if (error instanceof TenselError) return error.code;
  const name = error instanceof Error ? error.name : '';
  return name === 'Error' ? 'invalid-input' : ((CODED_NAME.exec(name)?.[1] as ErrorCode) ?? 'unforeseen');
}

export function lostScript(): TenselError {
  return new TenselError('io', `a part of the demo did not download: ${TRY_AGAIN}`);
}

/** Tensel's words for a failed download quote the browser's, and advise a programmer. */
function rewordDownload(message: string): string {
  const [, host, name] = / https?:\/\/([^/]+)\S*\/([^\s:]+)/.exec(message) ?? [];
  const status = /HTTP \d+/.exec(message);
  return name ? `“${name}” did not download from ${host}${status ? ` (${status})` : ''}: ${TRY_AGAIN}` : message;
}

/** A sentence for the visitor. */
export function explain(error: unknown): string {
  const kind = kindOf(error);
  if (kind === 'io') return sentence(rewordDownload(messageOf(error)));
  if (kind !== 'unforeseen') return sentence(messageOf(error));
  console.error(error);
  return 'The browser could not finish this work; its console says why. Run again, or try a smaller picture or model.';
}
