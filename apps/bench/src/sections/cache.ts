// What a decoder's token costs as its cache grows, beside what attention and the cache themselves take.
import { load, type ProfileEntry } from 'tensel';
import { withArchitectures } from '../architectures.ts';
import { scriptOf } from '../loops.ts';
import { printTable } from '../table.ts';
import { median, timeOnce } from '../timing.ts';

const MODEL = 'smollm-f32';
const LENGTHS = [100, 500, 1000, 2000];
const TOKENS = 12;

const attentionIn = (profile: readonly ProfileEntry[]): number =>
  profile.reduce((sum, { kind, milliseconds }) => sum + (kind === 'attention' ? milliseconds : 0), 0);

export function benchCache(): Promise<void> {
  return withArchitectures(async (builder, folder) => {
    const architecture = builder.build(MODEL, folder);
    await using model = await load(architecture.path, { backend: 'cpu', threads: 1 });
    await using stream = model.stream();
    const script = scriptOf(architecture, builder, Math.max(...LENGTHS) + TOKENS, 1);
    const tokenBytes = architecture.inputs.reduce(
      (sum, { shape }) => sum + (shape.length === 4 ? 4 * shape[1] * shape[3] : 0),
      0,
    );
    const rows = [];
    let cached = 0;
    for (const length of LENGTHS) {
      while (cached < length) await stream.run(script[cached++]);
      const [times, attention]: number[][] = [[], []];
      for (let token = 0; token < TOKENS; token += 2) {
        times.push(await timeOnce(() => stream.run(script[cached++])));
        await stream.run(script[cached++], { onProfile: (profile) => attention.push(attentionIn(profile)) });
      }
      rows.push({
        'Cached tokens': String(length),
        'A token, ms': median(times),
        'Its attention': median(attention),
        'The rest': median(times) - median(attention),
        'Resident MB': process.memoryUsage.rss() / 1e6,
        'Keys and values, MB': (length * tokenBytes) / 1e6,
      });
    }
    printTable(`${MODEL} as a stream on one thread.`, rows);
  });
}
