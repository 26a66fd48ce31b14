// The ZIP archive that TFLite's tools append to a model, for its labels and vocabularies.
import { invalidModel } from '@tensel/ops/internal';

const END_RECORD = 0x06054b50;
const DIRECTORY_ENTRY = 0x02014b50;
const LOCAL_HEADER = 0x04034b50;
const END_LENGTH = 22;
const [STORED, DEFLATED] = [0, 8];
const GZIP_HEADER = [0x1f, 0x8b, DEFLATED, 0, 0, 0, 0, 0, 0, 0];

export interface ZipEntry {
  readonly name: string;
  /** Packed or unpacked, whichever is more. */
  readonly size: number;
  /** Nothing if it is packed by a rare method. */
  read(): Promise<Uint8Array | undefined>;
}

const damaged = (): never => invalidModel('the archive of labels at the end of the file is damaged');

/** As a gzip stream, which every host unpacks and checks. It stops at `size`, so that a few bytes cannot fill the memory. */
async function inflate(packed: Uint8Array, checksum: number, size: number): Promise<Uint8Array> {
  const gzip = new Blob([Uint8Array.from(GZIP_HEADER), packed.slice(), Uint32Array.of(checksum, size)]);
  const bytes = new Uint8Array(size);
  let length = 0;
  const write = (chunk: Uint8Array): void => {
    bytes.set(chunk, length);
    length += chunk.length;
  };
  await gzip.stream().pipeThrough(new DecompressionStream('gzip')).pipeTo(new WritableStream({ write })).catch(damaged);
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
    const [method, header] = [short(place + 10), origin + word(place + 42)];
    const [checksum, packedSize, size] = [16, 20, 24].map((field) => word(place + field));
    const name = new TextDecoder().decode(bytesAt(place + 46, short(place + 28)).slice());
    place += 46 + short(place + 28) + short(place + 30) + short(place + 32);
    const read = async (): Promise<Uint8Array | undefined> => {
      if (word(header) !== LOCAL_HEADER) damaged();
      const packed = bytesAt(header + 30 + short(header + 26) + short(header + 28), packedSize);
      if (method === DEFLATED) return inflate(packed, checksum, size);
      if (method !== STORED) return undefined;
      return packedSize === size ? packed : damaged();
    };
    return { name, size: Math.max(size, packedSize), read };
  });
}

/** Whether the header of a packed file of this name is there, as it still is in an archive that was cut short. */
export function startsToPack(bytes: Uint8Array, name: string): boolean {
  const signature = new Uint8Array(Uint32Array.of(LOCAL_HEADER).buffer);
  const start = new TextEncoder().encode(name.slice(0, 16));
  const holds = (part: Uint8Array, place: number): boolean =>
    part.every((byte, index) => bytes[place + index] === byte);
  for (let place = bytes.indexOf(signature[0]); place >= 0; place = bytes.indexOf(signature[0], place + 1)) {
    if (holds(signature, place) && holds(start, place + 30)) return true;
  }
  return false;
}
