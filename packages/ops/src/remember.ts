// Planning for a new size asks again for most of what it made before. Getting the same object back makes that a lookup.

/** Past this many, all is forgotten, so sameness may only ever save time. */
const MAX_RESULTS = 2 ** 14;

interface Level {
  next?: Map<unknown, Level>;
  result?: unknown;
}

let root: Level = {};
let resultCount = 0;

/** What `make` gave for these keys. The first says who asks. Keys and results are kept alive, so they hold no tensors. */
export function remember<Result>(keys: readonly unknown[], make: () => Result): Result {
  let level = root;
  for (let index = 0; index < keys.length; index++) {
    // A map takes the two zeros for one key.
    const key = Object.is(keys[index], -0) ? '-0' : keys[index];
    level.next ??= new Map();
    let next = level.next.get(key);
    if (!next) {
      next = { next: undefined, result: undefined };
      level.next.set(key, next);
    }
    level = next;
  }
  if (level.result === undefined) {
    level.result = make();
    if (++resultCount % MAX_RESULTS === 0) root = {};
  }
  return level.result as Result;
}
