import type { TexelFormat } from '@tensel/formats';
import type { SamplerDescription } from '@tensel/sampler';
import { present, type Task } from '../activity.ts';
import { byId } from '../dom.ts';
import { Engine } from '../engine/client.ts';
import type { Job } from '../engine/jobs.ts';
import type { Samples, Sampling } from '../engine/sampling.ts';
import type { Picture } from '../picture.ts';

const VIEW_SIDE = 720;

const form = byId<HTMLFormElement>('sampling');
const canvas = byId<HTMLCanvasElement>('samples');
const context = canvas.getContext('2d') as CanvasRenderingContext2D;
/** Its own, so that the controls answer while a model runs. */
const engine = new Engine();
/** From the canvas's pixels to the sampler's coordinates. */
let toImage = new DOMMatrix();
let pending: Promise<unknown> = Promise.resolve();

function field(name: string): HTMLInputElement {
  return form.elements.namedItem(name) as HTMLInputElement;
}

function fitInto(side: number, { width, height }: Picture): [number, number] {
  const scale = side / Math.max(width, height);
  return [Math.max(1, Math.round(width * scale)), Math.max(1, Math.round(height * scale))];
}

function viewMatrix([width, height]: [number, number]): DOMMatrix {
  const span = field('span').valueAsNumber;
  return new DOMMatrix()
    .translate(0.5, 0.5)
    .scale(span / width, span / height)
    .rotate(-field('turn').valueAsNumber)
    .translate(-width / 2, -height / 2);
}

function readForm(picture: Picture): Sampling {
  const [order, type, addressing, filter] = ['order', 'type', 'addressing', 'filter'].map((name) => field(name).value);
  const blendsIntegers = filter === 'linear' && type.includes('signed');
  byId('integer-filter-field').hidden = !blendsIntegers;
  const integerFilter = (blendsIntegers && field('integerFilter').value) || undefined;
  const size = fitInto(VIEW_SIDE, picture);
  toImage = viewMatrix(size);
  const { a, b, c, d, e, f } = toImage;
  return {
    format: { order, type } as TexelFormat,
    size: fitInto(field('texels').valueAsNumber, picture),
    sampler: { normalized: true, addressing, filter, integerFilter } as SamplerDescription,
    view: { size, affine: [a, c, e, b, d, f] },
    probe: [Number(field('x').value), Number(field('y').value)],
  };
}

function showCode({ format, size, sampler, probe }: Sampling, probed: Samples['probed']): void {
  const listed = (options: object): string =>
    Object.entries(options)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key}: ${typeof value === 'string' ? `'${value}'` : value}`)
      .join(', ');
  const outcome =
    'result' in probed
      ? `→ [${probed.result.map((value) => Number(value.toFixed(4))).join(', ')}]`
      : `throws: ${probed.refusal}`;
  byId('sampler-code').textContent = [
    `const image = createImage({ kind: '2d', ${listed(format)}, size: [${size.join(', ')}], data });`,
    `const sampler = createSampler({ ${listed(sampler)} });`,
    `readImage(image, sampler, [${probe.join(', ')}]); // ${outcome}`,
  ].join('\n');
}

/** The image's frame and the place that is read, in two colours so that they show on any picture. */
function drawMarks([x, y]: [number, number]): void {
  const toView = toImage.inverse();
  const frame = new Path2D();
  frame.addPath(new Path2D('M0 0H1V1H0Z'), toView);
  const probe = toView.transformPoint({ x, y });
  const ring = new Path2D();
  ring.arc(probe.x, probe.y, 7, 0, 2 * Math.PI);
  for (const [strokeStyle, lineWidth] of [['#000', 4] as const, ['#fff', 2] as const]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.setLineDash([]);
    context.stroke(ring);
    context.setLineDash([8, 6]);
    context.stroke(frame);
  }
}

function showSamples(sampling: Sampling, { view, probed }: Samples): void {
  const [width, height] = sampling.view.size;
  Object.assign(canvas, { width, height });
  canvas.style.setProperty('--aspect', String(width / height));
  if ('result' in view) context.putImageData(view.result, 0, 0);
  drawMarks(sampling.probe);
  showCode(sampling, probed);
  present(byId('sampler-stage'), byId('sampler-card'));
  if ('refusal' in view) throw new Error(view.refusal);
}

export async function runSampler({ picture }: Job, { signal }: Task): Promise<string> {
  // A dragged slider asks faster than the worker answers, so only the latest request follows the one under way.
  await pending.catch(() => {});
  signal.throwIfAborted();
  const sampling = readForm(picture);
  // An answer is shown even if it is out of date by then, so that the picture follows a drag.
  pending = engine
    .call(new AbortController().signal, (api) => api.sample(picture, sampling))
    .then((samples) => showSamples(sampling, samples));
  await pending;
  const outside = sampling.sampler.addressing === 'none' ? ' Reads outside it are undefined, and left empty.' : '';
  return `The picture as an image of ${sampling.size.join(' × ')} texels, read as OpenCL specifies.${outside}`;
}

canvas.addEventListener('click', ({ offsetX, offsetY }) => {
  const scale = canvas.width / canvas.clientWidth;
  const { x, y } = toImage.transformPoint({ x: offsetX * scale, y: offsetY * scale });
  field('x').value = x.toFixed(3);
  field('y').value = y.toFixed(3);
  form.dispatchEvent(new Event('input'));
});
