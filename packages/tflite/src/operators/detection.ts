import type { Ref } from '@tensel/graph';
import { numbersInFlexMap } from '../flexbuffers.ts';
import type { Node, Translators } from '../node.ts';

const DEFAULT_DETECTIONS_PER_CLASS = 100;

/** TFLite's bounds include what the graph's leave out. No float32 lies between a number and this. */
const justBelow = (bound: number): number => bound - Math.abs(bound) * 2 ** -40 - Number.MIN_VALUE;

/** The chosen boxes' numbers and scores, padded with zeros to the limit, and how many there are. */
function suppress(node: Node, boxes: Ref, scores: Ref, limit: Ref, maxOverlap: Ref, minScore: Ref): Ref[] {
  const overlap = node.numbers(maxOverlap)?.[0];
  const bound = overlap === undefined ? maxOverlap : node.scalar(justBelow(overlap), 'float64');
  const rows = node.nonMaxSuppression(
    node.unsqueeze(boxes, [0]),
    node.unsqueeze(scores, [0, 1]),
    limit,
    bound,
    minScore,
  );
  const chosen = node.pick(rows, 2, 1);
  const count = node.apply('shape', [chosen], { dtype: 'int32' });
  const padding = node.mul(node.sub(limit, count), node.cast(node.identity([0, 1]), 'int32'));
  const lists = [chosen, node.apply('gather', [scores, chosen], { axis: 0 })].map((list) => node.pad(list, padding));
  return [...lists, node.reshape(count, [])];
}

export const detectionTranslators: Translators = {
  NON_MAX_SUPPRESSION_V4: (node, boxes, scores, limit, maxOverlap, minScore) =>
    suppress(node, boxes, scores, limit, maxOverlap, minScore).toSpliced(1, 1),
  NON_MAX_SUPPRESSION_V5(node, boxes, scores, limit, maxOverlap, minScore, sigma) {
    if (node.numbers(sigma)?.[0] !== 0) node.refuse('soft suppression');
    return suppress(node, boxes, scores, limit, maxOverlap, minScore);
  },

  TFLite_Detection_PostProcess(node, offsets, scores, anchors) {
    const options = numbersInFlexMap(node.context.file.customOptionsOf(node.op));
    const option = (name: string): number => options.get(name) ?? 0;
    const isByClass = option('use_regular_nms') !== 0;
    const [classes, classesPerBox] = [option('num_classes'), option('max_classes_per_detection')];
    const results = node.applyAll('detectByAnchor', [offsets, scores, anchors], {
      classes,
      classesPerBox,
      limit: option('max_detections'),
      limitPerClass: isByClass ? (options.get('detections_per_class') ?? DEFAULT_DETECTIONS_PER_CLASS) : undefined,
      maxOverlap: Math.fround(option('nms_iou_threshold')),
      minScore: justBelow(Math.fround(option('nms_score_threshold'))),
      scales: ['y', 'x', 'h', 'w'].map((name) => option(`${name}_scale`)),
    });
    // TFLite counts the boxes, and the graph their rows.
    return isByClass ? results : results.with(3, node.div(results[3], Math.min(classes, classesPerBox)));
  },
};
