// Moves any step's views into storages of other formats, at odd places.
import { toHalves } from '@tensel/formats';
import { broadcastTo, copyStep, denseView, formats, mapViews, takesEpilogue } from '@tensel/ir/internal';
import { between, blank, contentsOf, filled, holding, oneOf, random } from './compare.ts';

const FORMATS = { f32: ['f16', 'f16', 'f32'], i32: ['i8', 'u8', 'i16', 'u16', 'i32'] };
const formatsOf = ({ storage }) => FORMATS[storage.type] ?? [storage.format];
const isIndices = (step, view) => view === step.inputs[{ gather: 1, resample: 1, scatter: 0 }[step.kind]];

function moveInput(step, view) {
  const given = [...contentsOf(view.storage)];
  const holdsAll = (format) => new formats[format].array(given).every((value, index) => value === given[index]);
  const format = oneOf(...(isIndices(step, view) ? formatsOf(view).filter(holdsAll) : formatsOf(view)));
  const isFree = view.storage.type === 'i32' && !isIndices(step, view);
  const shift = oneOf(0, 1, 3);
  const values = [...Array(shift).fill(given[0]), ...(isFree ? given.map(() => random() * 2 ** 32) : given)];
  const data = format === 'f16' ? toHalves(Float32Array.from(values)) : new formats[format].array(values);
  return { ...view, storage: holding(format, data, Boolean(view.storage.constant)), offset: view.offset + shift };
}

/** With elements before and after it, and between its own wherever the step allows that. */
function moveOutput(step, view) {
  let { strides } = view;
  if (takesEpilogue(step)) strides = [view.shape[1] + between(0, 3), 1];
  else if (step.kind === 'map' && oneOf(true, false)) strides = strides.map((stride) => 2 * stride);
  const offset = between(1, 3);
  const last = view.shape.reduce((place, size, axis) => place + (size - 1) * strides[axis], offset);
  return { ...view, storage: blank([last + 17], oneOf(...formatsOf(view))).storage, strides, offset };
}

/** The moved step, after one that fills its output's storage with a value that must stay around the results. */
export function narrowed(step, { absolute = 2e-5 } = {}) {
  const moved = mapViews(step, (view) => (view === step.output ? moveOutput(step, view) : moveInput(step, view)));
  const { storage } = moved.output;
  const fill = copyStep(
    broadcastTo(filled([], { type: storage.type, values: [77] }), [storage.length]),
    denseView(storage, [storage.length]),
  );
  // A sum in another order may fall on the other side of a half's rounding.
  return [fill, { ...moved, tolerance: { absolute, relative: storage.format === 'f16' ? 2 ** -10 : 2e-5 } }];
}
