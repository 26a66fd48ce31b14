import { type AppendStep, rearrange, widthOf } from '@tensel/ir/internal';
import { shifted } from '../kernels/address.ts';
import { appendKernel } from '../kernels/append.ts';
import { COPY_CYCLES, movingBits } from './elements.ts';
import { loopSpecOf } from './loops.ts';
import { type Schedule, split } from './schedule.ts';

export function scheduleAppend(schedule: Schedule, { inputs: [tokens, places], output }: AppendStep): void {
  const [batch, heads, count, size] = tokens.shape;
  const views = [output, tokens];
  const ofOneSequence = views.map((view) => rearrange(view, view.shape.slice(1), view.strides.slice(1)));
  const loops = movingBits(loopSpecOf(ofOneSequence, schedule.target.lanes));
  const kernel = appendKernel({ loops, placeFormat: places.storage.format });
  const located = [...views, places].map((view) => ({
    start: schedule.addressOf(view),
    steps: view.strides.map((stride) => stride * widthOf(view.storage.format)),
  }));
  const place = located[views.length];
  const pieces = schedule.piecesFor((COPY_CYCLES * batch * heads * count * size) / loops.lanes);
  for (const sequences of split(batch, pieces)) {
    for (const span of split(heads, pieces / batch)) {
      schedule.task();
      for (let sequence = sequences.start; sequence < sequences.start + sequences.count; sequence++) {
        schedule.call(kernel, {
          own: { place: shifted(place.start, sequence * place.steps[0]), capacity: output.shape[2] },
          sizes: [span.count, count, size],
          views: located.slice(0, views.length).map(({ start, steps }) => ({
            address: shifted(start, sequence * steps[0] + span.start * steps[1]),
            strides: steps.slice(1),
          })),
        });
      }
    }
  }
}
