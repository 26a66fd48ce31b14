import type { View } from '@tensel/ir/internal';
import type { Shape } from '@tensel/ops/internal';

/**
 * The memory order for the copy that a reshape needs. Axes that the reshape merges or splits together must lie in
 * their logical order, but such groups can keep their places in memory: a channel shuffle stays channels-last.
 */
export function reshapeOrder({ shape, strides }: View, target: Shape): number[] {
  const boundaries = new Set<number>();
  let size = 1;
  for (const length of target) {
    size *= length;
    boundaries.add(size);
  }
  const groups: { axes: number[]; stride: number }[] = [];
  size = 1;
  shape.forEach((length, axis) => {
    if (axis === 0 || boundaries.has(size)) groups.push({ axes: [], stride: Number.MAX_VALUE });
    const group = groups[groups.length - 1];
    group.axes.push(axis);
    if (length > 1 && strides[axis] !== 0) group.stride = Math.min(group.stride, Math.abs(strides[axis]));
    size *= length;
  });
  return groups.sort((a, b) => b.stride - a.stride).flatMap((group) => group.axes);
}
