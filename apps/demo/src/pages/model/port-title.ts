import { textsOf } from '@tensel/graph/internal';
import { formatShape } from '@tensel/ops/internal';
import type { PortInfo } from 'tensel';
import { element } from '../../dom.ts';
import { formatValue } from '../../wording.ts';

/** The name and type of an input or output. */
export function portTitle(port: PortInfo, shape: readonly (number | null)[] | null): HTMLElement {
  const { name, quantization } = port;
  const dtype = textsOf(port) ? 'string' : port.dtype;
  const type = element('span', { className: 'muted' }, ` ${dtype} ${shape ? formatShape(shape) : ''}`);
  const title = element('div', {}, element('strong', {}, name), type);
  if (quantization) {
    const { scale, zeroPoint } = quantization;
    title.append(element('div', { className: 'hint' }, `Scale ${formatValue(scale, 7)}, zero point ${zeroPoint}`));
  }
  return title;
}
