// The ZIP archive that TFLite's tools append to a model, for its labels and vocabularies.
import { invalidModel } from '@tensel/ops/internal';

const END_RECORD = 0x06054b50;
const DIRECTORY_ENTRY = 0x02014b50;
const LOCAL_HEADER = 0x04034b50;
const END_LENGTH = 22;
const DEFLATED = 8;

export interface ZipEntry {
  readonly name: string;
  /** Once it is unpacked. */
  readonly size: number;
  read(): Promise<Uint8Array>;
}

const damaged = (): never => invalidModel('the archive of labels at the end of the file is damaged');

/** Stops at `size`, so that a few bytes cannot unpack to fill the memory. */
async function inflate(packed: Uint8Array, size: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(size);
  const reader = new Blob([packed.slice()]).stream().pipeThrough(new DecompressionStream('deflate-raw')).getReader();
  for (let length = 0; length < size; ) {
    const { value = damaged() } = await reader.read().catch(damaged);
    bytes.set(value.subarray(0, size - length), length);
    length += value.length;
  }
  await reader.cancel().catch(() => {});
  return bytes;
}

/** Nothing if the bytes do not end in an archive. */
export function zipEntriesAfter({ buffer, byteOffset, length }: Uint8Array): ZipEntry[] | undefined {
  const view = new DataView(buffer, byteOffset, length);
  const within = (place: number, size: number): number => (place >= 0 && place + size <= length ? place : damaged());
  const short = (place: number): number => view.getUint16(within(place, 2), true);
  const word = (place: number): number => view.getUint32(within(place, 4), true);
  const bytesAt = (place: number, size: number): Uint8Array =>
    new Uint8Array(buffer, byteOffset + within(place, size), size);

  // A comment of up to 64 KiB may follow the end record.
  const lowest = Math.max(0, length - END_LENGTH - 0xffff);
  let end = length - END_LENGTH;
  while (end >= lowest && !(word(end) === END_RECORD && end + END_LENGTH + short(end + 20) === length)) end--;
  if (end < lowest) return undefined;

  let place = end - word(end + 12);
  // Offsets count from the start of the file or from that of the archive, as the tool chose.
  const origin = place - word(end + 16);
  return Array.from({ length: short(end + 10) }, () => {
    if (word(place) !== DIRECTORY_ENTRY) damaged();
    const [method, packedSize, size, header] = [
      short(place + 10),
      word(place + 20),
      word(place + 24),
      origin + word(place + 42),
    ];
    const name = new TextDecoder().decode(bytesAt(place + 46, short(place + 28)).slice());
    place += 46 + short(place + 28) + short(place + 30) + short(place + 32);
    const read = async (): Promise<Uint8Array> => {
      if (word(header) !== LOCAL_HEADER) damaged();
      const packed = bytesAt(header + 30 + short(header + 26) + short(header + 28), packedSize);
      if (method === DEFLATED) return inflate(packed, size);
      return method === 0 && packedSize === size ? packed : damaged();
    };
    return { name, size, read };
  });
}
