// A tensor's values, a page at a time.
import type { Scalar } from '@tensel/ops/internal';
import { element } from '../../dom.ts';
import { counted } from '../../wording.ts';

const PAGE_LENGTH = 60;

export function formatValue(value: Scalar, digits = 4): string {
  return String(typeof value === 'bigint' || Number.isInteger(value) ? value : Number(value.toPrecision(digits)));
}

export function valueBrowser(values: ArrayLike<Scalar>): HTMLElement {
  const list = element('ol', { className: 'values' });
  const start = element('input', { type: 'number', value: '0', min: '0', max: String(values.length - 1) });
  const previous = element('button', { className: 'small' }, 'Previous');
  const next = element('button', { className: 'small' }, 'Next');

  const showFrom = (wanted: number): void => {
    const first = Math.max(0, Math.min(Math.floor(wanted) || 0, values.length - 1));
    const end = Math.min(first + PAGE_LENGTH, values.length);
    const indexes = Array.from({ length: end - first }, (_, offset) => first + offset);
    list.replaceChildren(...indexes.map((index) => element('li', { value: index }, formatValue(values[index], 7))));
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
