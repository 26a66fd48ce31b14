// Linux's limits on the processor time of a container, in both versions of cgroups.

/** It may throw, as for a file that is missing. */
type ReadText = (path: string) => string;

/** The folders of this process's group and of those above it, as far as a mount shows them. */
function foldersOf(group: string, mountRoot: string, mountPoint: string): string[] {
  const [own, root] = [group, mountRoot].map((path) => path.split('/').filter(Boolean));
  const below = root.every((name, depth) => name === own[depth]) ? own.slice(root.length) : [];
  return [mountPoint, ...below.map((_, depth) => [mountPoint, ...below.slice(0, depth + 1)].join('/'))];
}

/** `mountinfo` writes spaces and backslashes in octal. */
const unescaped = (path: string): string =>
  path.replace(/\\([0-7]{3})/g, (_, digits) => String.fromCharCode(Number.parseInt(digits, 8)));

/** How many cores' worth of time the process may use, which may be a fraction. Infinity where nothing says. */
export function cpuQuota(readText: ReadText): number {
  const read = (path: string): string => {
    try {
      return readText(path);
    } catch {
      return '';
    }
  };
  const groups = read('/proc/self/cgroup');
  const versions = [
    {
      group: /^\d+:(?:[^:]*,)?cpu(?:,[^:]*)?:(.*)$/m.exec(groups)?.[1],
      mount: / - cgroup \S+ (\S*,)?cpu(,|$)/,
      limitIn: (folder: string) => [read(`${folder}/cpu.cfs_quota_us`), read(`${folder}/cpu.cfs_period_us`)],
    },
    {
      group: /^0::(.*)$/m.exec(groups)?.[1],
      mount: / - cgroup2 /,
      limitIn: (folder: string) => read(`${folder}/cpu.max`).split(' '),
    },
  ];
  let least = Infinity;
  for (const line of read('/proc/self/mountinfo').split('\n')) {
    const { group, limitIn } = versions.find(({ mount }) => mount.test(line)) ?? {};
    if (group === undefined || !limitIn) continue;
    const [, , , mountRoot, mountPoint] = line.split(' ').map(unescaped);
    for (const folder of foldersOf(group, mountRoot, mountPoint)) {
      // No limit is written as -1 or `max`.
      const [time, period] = limitIn(folder).map(Number);
      if (time > 0 && period > 0) least = Math.min(least, time / period);
    }
  }
  return least;
}
