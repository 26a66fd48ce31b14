/** The most numbers that one call allocates for its result: 1 GiB of float32. */
const MAX_ELEMENTS = 2 ** 28;

/** Offsets into an image are 32-bit integers. */
const MAX_IMAGE_BYTES = 2 ** 31 - 1;

/** Tells input that is too large from input that is malformed. */
export class LimitError extends RangeError {}

export function checkImageBytes(bytes: number): void {
  if (bytes > MAX_IMAGE_BYTES) throw new LimitError(`An image of ${bytes} bytes is past the limit of 2 GiB`);
}

export function checkChoice<Choice extends string>(name: string, value: Choice, choices: readonly Choice[]): void {
  if (!choices.includes(value)) throw new RangeError(`Unknown ${name} "${value}": use ${choices.join(', ')}`);
}

/** Checks a list of `length` whole numbers, each at least 1. */
export function checkSize(name: string, size: readonly number[], length: number): void {
  if (!Array.isArray(size) || size.length !== length || !size.every((side) => Number.isInteger(side) && side >= 1)) {
    throw new RangeError(`${name} must be ${length} positive whole numbers, not ${JSON.stringify(size)}`);
  }
}

/** Checks a list of `length` finite numbers. */
export function checkNumbers(name: string, values: ArrayLike<number>, length: number): void {
  if (values?.length !== length || !Array.from(values).every(Number.isFinite)) {
    throw new RangeError(`${name} must be ${length} finite numbers, not [${String(values)}]`);
  }
}

export function checkResultLength(length: number): void {
  if (length > MAX_ELEMENTS) {
    throw new LimitError(`The result would hold ${length} numbers; the limit is ${MAX_ELEMENTS}`);
  }
}
