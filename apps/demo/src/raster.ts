// Turns what only the page can draw into a PNG, which a worker can read.

/** The bounds on the longer side of a drawing that has no size of its own. Small print needs the least. */
const SVG_SIDE = { least: 1024, most: 4096 };

/** A PNG of what a picture or a video shows now. */
export function snapshot(source: CanvasImageSource, width: number, height: number): Promise<Blob> {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext('2d')?.drawImage(source, 0, 0, width, height);
  return canvas.convertToBlob();
}

/** A drawing from a `data:` URL may be read back even if it holds HTML, as those of diagram editors do. */
function dataUrlOf(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** The size for a drawing that has only a `viewBox`, which the browser would draw 150 pixels high. */
function sizeByViewBox(text: string): number[] | undefined {
  const svg = new DOMParser().parseFromString(text, 'image/svg+xml').documentElement;
  if (!(svg instanceof SVGSVGElement)) return undefined;
  const isSized = [svg.width, svg.height].some(({ baseVal }) => baseVal.unitType !== baseVal.SVG_LENGTHTYPE_PERCENTAGE);
  const box = svg.viewBox.baseVal;
  if (isSized || !box?.width || !box.height) return undefined;
  const side = Math.max(box.width, box.height);
  const scale = Math.min(Math.max(side, SVG_SIDE.least), SVG_SIDE.most) / side;
  return [box.width, box.height].map((length) => Math.max(1, Math.round(length * scale)));
}

export async function drawSvg(file: Blob): Promise<Blob> {
  const image = Object.assign(new Image(), { src: await dataUrlOf(file) });
  await image.decode();
  const [width, height] = sizeByViewBox(await file.text()) ?? [image.naturalWidth, image.naturalHeight];
  return snapshot(image, width, height);
}
