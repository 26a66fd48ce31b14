// Panning and zooming the graph. The drawing's `viewBox` is the part that is in view.
import { select } from 'd3-selection';
import { type D3ZoomEvent, type ZoomTransform, zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import { byId } from '../../dom.ts';

/** Below `legible`, names cannot be read. */
const SCALE = { legible: 0.7, most: 4, step: 1.6 };
/** In the view's pixels. */
const ARROW_STEPS: Record<string, [x: number, y: number]> = {
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
};

const viewport = byId('graph');
const selection = select(viewport);
const behaviour = zoom<HTMLElement, unknown>();
let drawing: { svg: SVGSVGElement; width: number; height: number } | undefined;
/** The card to open on, kept until the view has a size: its page may be hidden when the drawing comes. */
let opening: Element | null = null;

function applyTransform({ x, y, k }: ZoomTransform): void {
  const box = [-x, -y, viewport.clientWidth, viewport.clientHeight];
  drawing?.svg.setAttribute('viewBox', box.map((length) => length / k).join(' '));
}

function fit(): void {
  behaviour.scaleTo(selection, behaviour.scaleExtent()[0]);
}

/** Brings a card to the middle, at a size at which it can be read. */
export function centreOn(card: Element): void {
  const current = zoomTransform(viewport);
  const outer = viewport.getBoundingClientRect();
  const inner = (card.querySelector('text') ?? card).getBoundingClientRect();
  const [x, y] = current.invert([inner.left + inner.width / 2 - outer.left, inner.top - outer.top]);
  if (current.k < SCALE.legible) behaviour.scaleTo(selection, 1);
  behaviour.translateTo(selection, x, y);
}

function adaptToSize(): void {
  if (!drawing || viewport.clientWidth === 0) return;
  const { width, height } = drawing;
  const whole = Math.min(1, viewport.clientWidth / width, viewport.clientHeight / height);
  behaviour.scaleExtent([whole, SCALE.most]).translateExtent([
    [0, 0],
    [width, height],
  ]);
  // What was in the middle stays there, within the new bounds.
  const view = drawing.svg.viewBox.baseVal;
  const [x, y] = [view.x + view.width / 2, view.y + view.height / 2];
  behaviour.scaleBy(selection, 1);
  behaviour.translateTo(selection, x, y);
  if (!opening) return;
  if (whole >= SCALE.legible) fit();
  else centreOn(opening);
  opening = null;
}

/** Shows the whole drawing if it can be read so, and else the part around `card`. */
export function showDrawing(svg: SVGSVGElement, card: Element | null): void {
  const { width, height } = svg.viewBox.baseVal;
  drawing = { svg, width, height };
  opening = card;
  viewport.replaceChildren(svg);
  behaviour.transform(selection, zoomIdentity);
  adaptToSize();
}

selection.call(behaviour.on('zoom', ({ transform }: D3ZoomEvent<HTMLElement, unknown>) => applyTransform(transform)));
new ResizeObserver(adaptToSize).observe(viewport);
byId('zoom-in').onclick = () => behaviour.scaleBy(selection, SCALE.step);
byId('zoom-out').onclick = () => behaviour.scaleBy(selection, 1 / SCALE.step);
byId('zoom-fit').onclick = fit;
viewport.tabIndex = 0;
viewport.onkeydown = (event) => {
  if (!Object.hasOwn(ARROW_STEPS, event.key)) return;
  event.preventDefault();
  const [x, y] = ARROW_STEPS[event.key];
  const { k } = zoomTransform(viewport);
  behaviour.translateBy(selection, x / k, y / k);
};
