import { Worker } from 'node:worker_threads';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { cpuQuota } from '../src/host/cgroups.ts';
import { startThread as startInNode } from '../src/host/node.ts';
import { startThread } from '../src/host/web.ts';

describe("a container's quota", () => {
  const quotaWith = (groups, mounts, files) => {
    const all = { '/proc/self/cgroup': groups, '/proc/self/mountinfo': mounts.join('\n'), ...files };
    return cpuQuota((path) => all[path] ?? expect.unreachable('no such file'));
  };
  const unified = (root = '/', point = '/sys/fs/cgroup') =>
    `30 24 0:26 ${root} ${point} rw shared:4 - cgroup2 cgroup2 rw`;
  const old = (controllers, root) =>
    `37 36 0:33 ${root} /sys/fs/cgroup/${controllers} ro - cgroup cgroup rw,${controllers}`;

  test.each([
    ['150000 100000\n', 1.5],
    ['max 100000\n', Infinity],
  ])('in version 2, from %j', (limit, cores) => {
    expect(quotaWith('0::/\n', [unified()], { '/sys/fs/cgroup/cpu.max': limit })).toBe(cores);
  });

  test('is the least of its own and those above it, wherever they are mounted', () => {
    const files = { '/my groups/pod/cpu.max': '100000 50000\n', '/my groups/pod/app/cpu.max': '400000 100000\n' };
    expect(quotaWith('0::/pod/app\n', [unified('/', '/my\\040groups')], files)).toBe(2);
  });

  test.each([
    ['100000\n', 1],
    ['-1\n', Infinity],
  ])("in version 1, from %j, where Docker mounts only the container's own group", (time, cores) => {
    const groups = '5:cpuset:/other\n4:cpu,cpuacct:/docker/f00\n0::/\n';
    const mounts = [old('cpuset', '/other'), old('cpu,cpuacct', '/docker/f00'), unified('/', '/sys/fs/cgroup/unified')];
    const folder = '/sys/fs/cgroup/cpu,cpuacct';
    const files = { [`${folder}/cpu.cfs_quota_us`]: time, [`${folder}/cpu.cfs_period_us`]: '100000\n' };
    expect(quotaWith(groups, mounts, files)).toBe(cores);
  });

  test('is none where nothing can be read', () => expect(quotaWith(undefined, [], {})).toBe(Infinity));
});

describe("a worker's URL", () => {
  afterEach(() => vi.unstubAllGlobals());

  test('lasts until the worker stops, since WebKit fetches it late', async () => {
    let url: string;
    vi.stubGlobal(
      'Worker',
      class {
        constructor(given) {
          url = given;
        }
        terminate() {}
      },
    );
    const thread = startThread('// the source', () => {});
    expect(await (await fetch(url)).text()).toContain('// the source');
    thread.stop();
    await expect(fetch(url)).rejects.toThrow();
  });
});

test('a worker that is stopped has not died, even if its exit is told at once as in Deno', () => {
  const { terminate } = Worker.prototype;
  using _asInDeno = vi.spyOn(Worker.prototype, 'terminate').mockImplementation(function () {
    this.emit('exit', 1);
    return terminate.call(this);
  });
  const onDeath = vi.fn();
  startInNode('function receive() {}', onDeath).stop();
  expect([Worker.prototype.terminate.mock.calls.length, onDeath.mock.calls]).toEqual([1, []]);
});
