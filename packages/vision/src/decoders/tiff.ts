// TIFF for browsers, of which only Safari decodes it, and then only its first page.
import { invalidInput, messageOf, TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import type { IFD } from 'utif2';
import { MAX_PIXELS, type Pages, tooManyPixels } from './pages.ts';

// biome-ignore format: a plain list
const TAGS = {
  width: 256, height: 257, compression: 259, stripOffsets: 273, orientation: 274, stripBytes: 279, planes: 284,
  tileOffsets: 324, tileBytes: 325,
};
/** None, CCITT, LZW, JPEG, Deflate and PackBits. */
const COMPRESSIONS = [1, 2, 3, 4, 5, 6, 7, 8, 32946, 32773];

function valuesOf(directory: IFD, tag: keyof typeof TAGS): number[] {
  return (directory[`t${TAGS[tag]}`] ?? []) as number[];
}

/** For each of these faults the library would give a blank or scrambled page, and no error. */
function check(directory: IFD, fileBytes: number): void {
  const first = (tag: keyof typeof TAGS): number => valuesOf(directory, tag)[0] ?? 1;
  if (first('width') * first('height') > MAX_PIXELS) throw tooManyPixels();
  if (!COMPRESSIONS.includes(first('compression')))
    throw new Error(`its compression, ${first('compression')}, is unknown`);
  if (first('planes') !== 1) throw new Error('its colours lie in separate planes');
  const offsets = [...valuesOf(directory, 'stripOffsets'), ...valuesOf(directory, 'tileOffsets')];
  const lengths = [...valuesOf(directory, 'stripBytes'), ...valuesOf(directory, 'tileBytes')];
  const isWhole = offsets.length > 0 && offsets.every((offset, index) => offset + (lengths[index] ?? 0) <= fileBytes);
  if (!isWhole) throw new Error('it is cut short');
}

/** `orientation` is numbered as in EXIF: from 5 on, rows become columns. */
function upright(rgba: Uint8Array, { width, height }: IFD, orientation = 1): Pixels {
  if (orientation < 2 || orientation > 8) return { data: rgba, width, height };
  const [flipsX, flipsY] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const isTransposed = orientation > 4;
  const stored = new Uint32Array(rgba.buffer);
  const turned = stored.map((_, at) => {
    const [x, y] = isTransposed ? [Math.floor(at / height), at % height] : [at % width, Math.floor(at / width)];
    return stored[(flipsY ? height - 1 - y : y) * width + (flipsX ? width - 1 - x : x)];
  });
  return {
    data: new Uint8Array(turned.buffer),
    ...(isTransposed ? { width: height, height: width } : { width, height }),
  };
}

function explaining<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof TenselError) throw error;
    invalidInput(`cannot decode the TIFF: ${messageOf(error)}`);
  }
}

export async function openTiff(bytes: Uint8Array): Promise<Pages> {
  const { default: UTIF } = await import('utif2');
  const { buffer } = new Uint8Array(bytes);
  const directories = explaining(() => UTIF.decode(buffer));
  if (directories.length === 0) invalidInput('cannot decode the TIFF: it is cut short');
  const decode = (index: number): Pixels => {
    // The library keeps what it decodes in the directory that it is given.
    const page = { ...directories[index] };
    check(page, buffer.byteLength);
    UTIF.decodeImage(buffer, page);
    return upright(UTIF.toRGBA8(page), page, valuesOf(page, 'orientation')[0]);
  };
  return { count: directories.length, decode: async (index) => explaining(() => decode(index)) };
}
