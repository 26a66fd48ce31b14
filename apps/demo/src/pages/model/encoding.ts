// The fields that say how a picture's levels become a model's values. A preset only fills them in.
import { byId } from '../../dom.ts';
import type { PictureFeed } from '../../engine/inputs.ts';
import { parseNumbers } from './numbers.ts';

/** In the order RGB. */
const PRESETS = {
  signed: { mean: ['127.5'], scale: ['1/127.5'] },
  unit: { mean: ['0'], scale: ['1/255'] },
  bytes: { mean: ['0'], scale: ['1'] },
  imagenet: { mean: ['123.675', '116.28', '103.53'], scale: ['1/58.395', '1/57.12', '1/57.375'] },
};

export type Preset = keyof typeof PRESETS;

const channels = byId<HTMLSelectElement>('channels');
const levels = byId<HTMLSelectElement>('levels');
const fields = { mean: byId<HTMLInputElement>('mean'), scale: byId<HTMLInputElement>('scale') };

function fillFields(): void {
  if (!Object.hasOwn(PRESETS, levels.value)) return;
  for (const name of ['mean', 'scale'] as const) {
    const values = PRESETS[levels.value as Preset][name];
    fields[name].value = (channels.value === 'bgr' ? values.toReversed() : values).join(', ');
  }
}

export function resetEncoding(preset: Preset): void {
  channels.value = 'rgb';
  levels.value = preset;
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
