// The form that says what the visitor's model runs on.
import { isFloat } from '@tensel/ops/internal';
import { byId, choiceIn, element } from '../../dom.ts';
import type { ModelInput, RunRequest } from '../../engine/inputs.ts';
import type { Picture } from '../../picture.ts';
import { readEncoding, resetEncoding } from './encoding.ts';
import { parseShape, parseValues } from './numbers.ts';
import { portTitle } from './port-title.ts';

interface PortFields {
  input: ModelInput;
  shape: HTMLInputElement;
  values: HTMLInputElement;
}

const feeds = byId('feeds');
let ports: PortFields[] = [];

function fieldsFor(input: ModelInput): PortFields {
  const field = (value: string, placeholder: string): HTMLInputElement =>
    element('input', { type: 'text', value, placeholder, spellcheck: false });
  return {
    input,
    shape: field(input.assumed.join(', '), 'A scalar'),
    values: field('', isFloat(input.dtype) ? 'Noise' : '1'),
  };
}

function groupOf({ input, shape, values }: PortFields): HTMLElement {
  const legend = element('legend', {}, portTitle(input, input.shape));
  const shapeRow = element('label', { className: 'field', hidden: input.shape?.length === 0 }, 'Shape', shape);
  const valuesRow = element('label', { className: 'field' }, input.assumed.length === 0 ? 'Value' : 'Values', values);
  valuesRow.classList.toggle('unless-picture', input.takesPicture);
  return element('fieldset', { className: 'fields' }, legend, shapeRow, valuesRow);
}

export function showInputs(inputs: readonly ModelInput[]): void {
  ports = inputs.map(fieldsFor);
  byId('ports').replaceChildren(...ports.map(groupOf));
  byId('guess-hint').hidden = inputs.every(({ shape }) => shape && !shape.includes(null));
  const pictured = inputs.find(({ takesPicture }) => takesPicture);
  const [onPicture, onNoise] = feeds.querySelectorAll('input');
  feeds.hidden = !pictured;
  (pictured ? onPicture : onNoise).checked = true;
  if (pictured) resetEncoding(pictured);
  byId('inputs').hidden = false;
}

export function readInputs(picture: Picture): Pick<RunRequest, 'settings' | 'feed'> {
  const isFed = choiceIn(feeds) === 'picture';
  const settings = ports.map(({ input, shape, values }) => ({
    shape: parseShape(shape.value),
    values: isFed && input.takesPicture ? [] : parseValues(input.name, input.dtype, values.value),
  }));
  return { settings, feed: isFed ? { picture, ...readEncoding() } : undefined };
}
