import { textsOf } from '@tensel/graph/internal';
import { present } from '../../activity.ts';
import { byId, element, offerDownload } from '../../dom.ts';
import type { OutputSummary } from '../../engine/outputs.ts';
import type { Previews } from '../../engine/previews.ts';
import { counted, formatValue } from '../../wording.ts';
import { portTitle } from './port-title.ts';
import { valuesOf } from './values.ts';

const list = byId('outputs');

function saveLink(blob: Blob, name: string, label: string): HTMLAnchorElement {
  const link = element('a', { className: 'button small' }, label);
  offerDownload(link, blob, name);
  return link;
}

function figuresOf({ range, channels, pngs }: Previews, name: string): HTMLElement {
  const [black, white] = range.map((value) => formatValue(value));
  const order = channels === 'bgr' ? ' Its channels are read as BGR, like the input’s.' : '';
  const figures = pngs.map((png, channel) => {
    const [suffix, lead] = pngs.length > 1 ? [`-${channel}`, `Channel ${channel}. `] : ['', ''];
    const link = saveLink(png, `${name}${suffix}.png`, 'Save PNG');
    const caption = element('span', { className: 'hint' }, `${lead}Black is ${black}, and white is ${white}.${order}`);
    const image = element('img', { src: link.href, alt: 'The output as a picture' });
    return element('figure', {}, image, element('figcaption', { className: 'row spread' }, caption, link));
  });
  return element('div', { className: 'pictures' }, ...figures);
}

function remarksOn({ port, data, extremes, notFinite }: OutputSummary): string {
  const texts = textsOf(port);
  if (texts) return `The .npy file holds each as its index among the model’s ${counted(texts.length, 'label')}.`;
  const remarks = notFinite > 0 ? [`It has ${counted(notFinite, 'infinite or NaN value')}.`] : [];
  if (extremes && data.length > 1) {
    const { least, most, mostAt } = extremes;
    remarks.unshift(`From ${formatValue(least)} to ${formatValue(most)}, with the greatest at index ${mostAt}.`);
  }
  return remarks.join(' ');
}

function describe(output: OutputSummary): HTMLElement {
  const { port, shape, npy, previews } = output;
  const saveNpy = saveLink(npy, `${port.name}.npy`, 'Save .npy');
  return element(
    'li',
    {},
    element('div', { className: 'row spread' }, portTitle(port, shape), saveNpy),
    previews ? figuresOf(previews, port.name) : '',
    ...valuesOf(output),
    element('p', { className: 'hint' }, remarksOn(output)),
  );
}

function replaceItems(items: HTMLElement[]): void {
  for (const { href } of list.querySelectorAll('a')) URL.revokeObjectURL(href);
  list.replaceChildren(...items);
}

export function showOutputs(outputs: readonly OutputSummary[]): void {
  replaceItems(outputs.map(describe));
  present(byId('outputs-card'));
}

export function clearOutputs(): void {
  replaceItems([]);
  byId('outputs-card').hidden = true;
}
