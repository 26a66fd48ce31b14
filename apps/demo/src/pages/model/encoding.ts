// The fields that say how a picture's levels become a model's values. A preset only fills them in.
import { isFloat, rangeOf } from '@tensel/ops/internal';
import { byId } from '../../dom.ts';
import type { ModelInput, PictureFeed } from '../../engine/inputs.ts';
import { formatValue } from '../../wording.ts';
import { parseNumbers } from './numbers.ts';

type Preset = Record<'mean' | 'scale', string[]>;

/** In the order RGB. */
const PRESETS: Record<string, Preset> = {
  signed: { mean: ['127.5'], scale: ['1/127.5'] },
  unit: { mean: ['0'], scale: ['1/255'] },
  bytes: { mean: ['0'], scale: ['1'] },
  imagenet: { mean: ['123.675', '116.28', '103.53'], scale: ['1/58.395', '1/57.12', '1/57.375'] },
};

const channels = byId<HTMLSelectElement>('channels');
const levels = byId<HTMLSelectElement>('levels');
const fields = { mean: byId<HTMLInputElement>('mean'), scale: byId<HTMLInputElement>('scale') };
let presets = PRESETS;

function fillFields(): void {
  if (!Object.hasOwn(presets, levels.value)) return;
  for (const name of ['mean', 'scale'] as const) {
    const values = presets[levels.value][name];
    fields[name].value = (channels.value === 'bgr' ? values.toReversed() : values).join(', ');
  }
}

/** Black becomes an input's lowest integer and white its highest, which is how most quantised models are made. */
function fullRangeOf({ dtype, quantization }: ModelInput): Preset {
  const { scale = 1, zeroPoint = 0 } = quantization ?? {};
  return { mean: [String(zeroPoint - Number(rangeOf(dtype)[0]))], scale: [formatValue(scale, 7)] };
}

export function resetEncoding(input: ModelInput): void {
  const takesIntegers = !isFloat(input.dtype);
  presets = takesIntegers ? { ...PRESETS, full: fullRangeOf(input) } : PRESETS;
  Object.assign(byId('full-range'), { hidden: !takesIntegers, disabled: !takesIntegers });
  channels.value = 'rgb';
  levels.value = takesIntegers ? 'full' : 'signed';
  fillFields();
}

function readField(name: keyof typeof fields): number | number[] | undefined {
  const values = parseNumbers(`the ${name}`, fields[name].value);
  return values.length > 1 ? values : values[0];
}

export function readEncoding(): Omit<PictureFeed, 'picture'> {
  return { isBgr: channels.value === 'bgr', mean: readField('mean'), scale: readField('scale') };
}

for (const select of [channels, levels]) select.addEventListener('change', fillFields);
for (const field of Object.values(fields)) {
  field.addEventListener('input', () => {
    levels.value = 'typed';
  });
}
