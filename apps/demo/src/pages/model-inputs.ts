// The form that says what the visitor's model runs on.
import { formatShape } from '@tensel/ops/internal';
import type { TensorEncoding } from '@tensel/sampler';
import { byId, choiceIn, element } from '../dom.ts';
import type { ModelInput, RunRequest } from '../engine/models.ts';
import type { Picture } from '../picture.ts';

const LEVELS: Record<string, TensorEncoding> = {
  signed: { mean: 127.5, scale: 1 / 127.5 },
  unit: { scale: 1 / 255 },
  bytes: {},
  imagenet: { mean: [123.675, 116.28, 103.53], scale: [1 / 58.395, 1 / 57.12, 1 / 57.375] },
};

const feeds = byId('feeds');

function shapeField({ name, dtype, shape, assumed }: ModelInput): HTMLElement {
  const declared = element('span', { className: 'muted' }, ` ${dtype} ${shape ? formatShape(shape) : ''}`);
  const field = element('input', {
    type: 'text',
    value: assumed.join(', '),
    placeholder: 'One value',
    spellcheck: false,
  });
  return element('label', {}, element('span', {}, element('strong', {}, name), declared), field);
}

export function showInputs(inputs: readonly ModelInput[]): void {
  byId('shapes').replaceChildren(...inputs.map(shapeField));
  byId('guess-hint').hidden = inputs.every(({ shape }) => shape && !shape.includes(null));
  const [onPicture, onNoise] = feeds.querySelectorAll('input');
  onPicture.disabled = !inputs.some(({ takesPicture }) => takesPicture);
  (onPicture.disabled ? onNoise : onPicture).checked = true;
  byId('inputs').hidden = false;
}

function parseShape(text: string): number[] {
  const sizes = text.split(/[\s,x×[\]]+/).filter(Boolean);
  if (sizes.every((size) => /^\d+$/.test(size))) return sizes.map(Number);
  throw new Error(`a shape is a list of whole numbers such as 1, 3, 224, 224, and “${text}” is not`);
}

export function readInputs(picture: Picture): Pick<RunRequest, 'shapes' | 'feed'> {
  const shapes = [...byId('shapes').querySelectorAll('input')].map(({ value }) => parseShape(value));
  if (choiceIn(feeds) === 'noise') return { shapes };
  const isBgr = byId<HTMLSelectElement>('channels').value === 'bgr';
  return { shapes, feed: { picture, isBgr, ...LEVELS[byId<HTMLSelectElement>('levels').value] } };
}
