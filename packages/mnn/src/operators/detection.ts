import type { Ref } from '@tensel/graph';
import { invalidModel, unsupported } from '@tensel/ops/internal';
import type { Node, Tagged, Translator } from '../node.ts';

function priorBox(node: Node, map: Ref, image?: Ref): Tagged {
  const { minSizes = [], maxSizes = [], aspectRatios = [], variances = [], ...rest } = node.parameters('PriorBox');
  if (variances.length === 0) invalidModel('its variances are missing');
  const ratios = [1];
  for (const ratio of aspectRatios) {
    if (ratios.every((known) => Math.abs(known - ratio) >= 1e-6)) ratios.push(ratio, ...(rest.flip ? [1 / ratio] : []));
  }
  const boxes = [...minSizes].flatMap((size, index) => {
    const [square, ...others] = ratios.map((ratio) => [size * Math.sqrt(ratio), size / Math.sqrt(ratio)]);
    const larger = Math.sqrt(size * maxSizes[index]);
    return index < maxSizes.length ? [square, [larger, larger], ...others] : [square, ...others];
  });
  const ref = node.apply('priorBoxes', [map, image], {
    boxes,
    variances: [0, 1, 2, 3].map((index) => variances[index] ?? variances[0]),
    imageSize: [rest.imageWidth, rest.imageHeight],
    steps: [rest.stepWidth, rest.stepHeight],
    offset: rest.offset,
    clip: rest.clip,
  });
  return { ref, layout: 'NC4HW4' };
}

function detectionOutput(node: Node, ...inputs: Ref[]): Tagged {
  const parameters = node.parameters('DetectionOutput');
  const ref = node.apply('detectByClass', inputs.slice(0, 5), {
    classes: parameters.classCount,
    limit: parameters.keepTopK < 0 ? Infinity : parameters.keepTopK,
    maxOverlap: parameters.nmsThreshold,
    minScore: parameters.confidenceThreshold,
    minObjectness: parameters.objectnessScore,
  });
  return { ref, layout: 'NC4HW4' };
}

function detectionPostProcess(node: Node, ...inputs: Ref[]): Ref[] {
  const { centerSizeEncoding = [], ...parameters } = node.parameters('DetectionPostProcessParam');
  if (parameters.useRegularNMS) unsupported('DetectionPostProcess with regular suppression');
  if (centerSizeEncoding.length !== 4) invalidModel('it needs 4 scales');
  return node.applyAll('detectByAnchor', inputs, {
    classes: parameters.numClasses,
    classesPerBox: parameters.maxClassesPerDetection,
    limit: parameters.maxDetections,
    maxOverlap: parameters.iouThreshold,
    minScore: parameters.scoreThreshold,
    scales: [...centerSizeEncoding],
  });
}

/** Scores of rank 3 give ONNX's rows of image, class and box; those of rank 1 give TensorFlow's list of boxes. */
function nonMaxSuppression(node: Node, boxes: Ref, scores: Ref, ...thresholds: Ref[]): Ref {
  const batched = [boxes, scores].map((x) => node.apply('expand', [x, [1, 1, 1]]));
  const rows = node.cast(node.apply('nonMaxSuppression', [...batched, ...thresholds]), 'int32');
  const rank = node.apply('rank', [scores]);
  const columns = node.apply('slice', [rows, node.apply('sub', [3, rank]), [3], [1]]);
  return node.apply('fitRank', [columns, node.apply('min', [rank, 2])]);
}

export const detectionTranslators = {
  DetectionOutput: detectionOutput,
  DetectionPostProcess: detectionPostProcess,
  NonMaxSuppressionV2: nonMaxSuppression,
  PriorBox: priorBox,
} satisfies Record<string, Translator>;
