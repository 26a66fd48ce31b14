// Opens the project's page in a browser, and waits for the report that it posts.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { ISOLATION } from '@tensel/testing/isolation';

const PATIENCE_MS = 120_000;
const TYPES: Record<string, string> = { '.html': 'text/html', '.js': 'text/javascript' };

/** The command that opens the URL. `home` is an empty folder. */
type Browser = (url: URL, home: string) => string[];

export const firefox: Browser = ({ href, hostname, port }, home) => {
  // Whatever else Firefox would fetch goes to the page's server, which has none of it.
  const preferences = {
    'network.proxy.type': 1,
    'network.proxy.http': hostname,
    'network.proxy.http_port': Number(port),
    'network.proxy.ssl': hostname,
    'network.proxy.ssl_port': Number(port),
    'network.proxy.failover_direct': false,
    'network.proxy.allow_bypass': false,
    'network.dns.disabled': true,
    'network.connectivity-service.enabled': false,
    'network.captive-portal-service.enabled': false,
    'network.trr.mode': 5,
    'dom.webgpu.enabled': true,
    'gfx.webgpu.ignore-blocklist': true,
    'datareporting.policy.dataSubmissionEnabled': false,
  };
  const lines = Object.entries(preferences).map((entry) => `user_pref(${entry.map((each) => JSON.stringify(each))});`);
  writeFileSync(join(home, 'user.js'), lines.join('\n'));
  return ['firefox-esr', '--headless', '--no-remote', '--profile', home, href];
};

export const webKit: Browser = ({ href }) => {
  const files = execFileSync('dpkg', ['--listfiles', 'libwebkit2gtk-4.1-0'], { encoding: 'utf8' }).split('\n');
  const program = files.find((path) => path.endsWith('/MiniBrowser')) as string;
  // WebKitGTK shares no memory unless it is told to, even in a page that is isolated.
  return ['env', 'JSC_useSharedArrayBuffer=1', 'xvfb-run', '--auto-servernum', program, href];
};

/** With `gpu`, the environment that selects a driver, the page tries `webgpu`. */
export async function visit(browser: Browser, folder: string, gpu?: Record<string, string>): Promise<unknown> {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url as string, 'http://localhost');
    if (pathname === '/report') server.emit('report', await json(request));
    const file = await readFile(join(folder, pathname)).catch(() => undefined);
    const type = TYPES[extname(pathname)] ?? 'application/octet-stream';
    response.writeHead(file ? 200 : 404, { ...ISOLATION, 'content-type': type }).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(
    `http://127.0.0.1:${(server.address() as AddressInfo).port}/index.html#${gpu ? 'webgpu' : 'cpu'}`,
  );
  const home = mkdtempSync(join(folder, 'home-'));
  const [program, ...args] = browser(url, home);
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, DBUS_SESSION_BUS_ADDRESS: 'disabled:', ...gpu };
  // In a group of its own, so that its helpers end with it.
  const child = spawn(program, args, { env, detached: true, stdio: ['ignore', 'ignore', 'pipe'] });
  let printed = '';
  child.stderr.on('data', (chunk) => {
    printed += chunk;
  });
  const exit = once(child, 'exit');
  try {
    const reported = once(server, 'report', { signal: AbortSignal.timeout(PATIENCE_MS) });
    const [report] = await Promise.race([reported, exit.then(() => Promise.reject(new Error('it has ended')))]);
    return report;
  } catch (cause) {
    throw new Error(`${program} gave no report. It printed:\n${printed}`, { cause });
  } finally {
    server.close().closeAllConnections();
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
    await exit;
  }
}
