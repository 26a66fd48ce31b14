// An output's values: the first few, and all of them a page at a time.
import { textsOf } from '@tensel/graph/internal';
import { element } from '../../dom.ts';
import type { OutputSummary } from '../../engine/outputs.ts';
import { counted, formatValue } from '../../wording.ts';

const FIRST_VALUES = 6;
const PAGE_LENGTH = 60;

function valueAt({ port, data }: OutputSummary, index: number, digits?: number): string {
  const texts = textsOf(port);
  if (texts) return `“${texts[Number(data[index])]}”`;
  const { labels } = port;
  const value = formatValue(data[index], digits);
  return labels ? `${labels[index % labels.length]}: ${value}` : value;
}

function valueBrowser(output: OutputSummary): HTMLElement {
  const values = output.data;
  const list = element('ol', { className: 'values' });
  const start = element('input', { type: 'number', value: '0', min: '0', max: String(values.length - 1) });
  const previous = element('button', { className: 'small' }, 'Previous');
  const next = element('button', { className: 'small' }, 'Next');

  const showFrom = (wanted: number): void => {
    const first = Math.max(0, Math.min(Math.floor(wanted) || 0, values.length - 1));
    const end = Math.min(first + PAGE_LENGTH, values.length);
    const indexes = Array.from({ length: end - first }, (_, offset) => first + offset);
    list.replaceChildren(...indexes.map((index) => element('li', { value: index }, valueAt(output, index, 7))));
    start.value = String(first);
    previous.disabled = first === 0;
    next.disabled = end === values.length;
  };
  start.onchange = () => showFrom(start.valueAsNumber);
  previous.onclick = () => showFrom(start.valueAsNumber - PAGE_LENGTH);
  next.onclick = () => showFrom(start.valueAsNumber + PAGE_LENGTH);

  const label = element('label', { className: 'row muted' }, 'From index', start);
  const pager = element('div', { className: 'row pager', hidden: values.length <= PAGE_LENGTH }, label, previous, next);
  const summary = element('summary', {}, `All ${counted(values.length, 'value')}`);
  return element('details', { ontoggle: () => showFrom(start.valueAsNumber) }, summary, list, pager);
}

export function valuesOf(output: OutputSummary): HTMLElement[] {
  const { length } = output.data;
  const first = Array.from({ length: Math.min(length, FIRST_VALUES) }, (_, index) => valueAt(output, index)).join(', ');
  return length > FIRST_VALUES
    ? [element('code', {}, `${first}, …`), valueBrowser(output)]
    : [element('code', {}, first)];
}
