// Planning for a new size asks again for most of what it made before. Getting the same object back makes that a lookup.

/** Past this many, all is forgotten, so sameness may only ever save time. */
const MAX_RESULTS = 2 ** 14;

interface Level {
  readonly key: unknown;
  next: Map<unknown, Level> | undefined;
  /** The one of `next` that was taken last. Most levels have no other. */
  last: Level | undefined;
  result: unknown;
}

const levelFor = (key?: unknown): Level => ({ key, next: undefined, last: undefined, result: undefined });

function levelAfter(level: Level, key: unknown): Level {
  // A map takes the two zeros for one key.
  const mapKey = Object.is(key, -0) ? '-0' : key;
  level.next ??= new Map();
  level.last = level.next.get(mapKey);
  if (!level.last) {
    level.last = levelFor(key);
    level.next.set(mapKey, level.last);
  }
  return level.last;
}

let root = levelFor();
let resultCount = 0;

/** What `make` gave for these keys. The first says who asks. Keys and results are kept alive, so they hold no tensors. */
export function remember<Result>(keys: readonly unknown[], make: () => Result): Result {
  let level = root;
  for (let index = 0; index < keys.length; index++) {
    const { last } = level;
    const key = keys[index];
    level = last && last.key === key && key !== 0 ? last : levelAfter(level, key);
  }
  if (level.result === undefined) {
    level.result = make();
    if (++resultCount % MAX_RESULTS === 0) root = levelFor();
  }
  return level.result as Result;
}
