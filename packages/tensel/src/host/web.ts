export function locate(source: string | URL): URL {
  return new URL(source, globalThis.document?.baseURI ?? globalThis.location?.href);
}

export function open(
  url: URL,
  _checkSize: (size: number) => void,
  signal?: AbortSignal,
): Promise<Uint8Array | Response> {
  return fetch(url, { signal });
}
