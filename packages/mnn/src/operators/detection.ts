import { invalidModel, unsupported } from '@tensel/ops/internal';
import type { Translators } from '../node.ts';
import { DetectionOutput, PostProcess, PriorBox, Tag } from '../slots.ts';

export const detectionTranslators: Translators = {
  PriorBox(node, map, image) {
    const fields = node.parameters(Tag.PriorBox);
    const [minSizes, maxSizes, aspectRatios, variances] = [
      PriorBox.minSizes,
      PriorBox.maxSizes,
      PriorBox.aspectRatios,
      PriorBox.variances,
    ].map((slot) => [...(fields.floats(slot) ?? [])]);
    if (variances.length === 0) invalidModel('its variances are missing');
    const ratios = [1];
    for (const ratio of aspectRatios) {
      if (!ratios.every((known) => Math.abs(known - ratio) >= 1e-6)) continue;
      ratios.push(ratio);
      if (fields.flag(PriorBox.flip)) ratios.push(1 / ratio);
    }
    const boxes = minSizes.flatMap((size, index) => {
      const sides = ratios.map((ratio) => [size * Math.sqrt(ratio), size / Math.sqrt(ratio)]);
      const larger = Math.sqrt(size * maxSizes[index]);
      return index < maxSizes.length ? sides.toSpliced(1, 0, [larger, larger]) : sides;
    });
    const ref = node.apply('priorBoxes', [map, image], {
      boxes,
      variances: [0, 1, 2, 3].map((index) => variances[index] ?? variances[0]),
      imageSize: [fields.int(PriorBox.imageWidth), fields.int(PriorBox.imageHeight)],
      steps: [fields.int(PriorBox.stepWidth), fields.int(PriorBox.stepHeight)],
      offset: fields.float(PriorBox.offset),
      clip: fields.flag(PriorBox.clip),
    });
    return { ref, layout: 'NC4HW4' };
  },

  DetectionOutput(node, ...inputs) {
    const fields = node.parameters(Tag.DetectionOutput);
    const limit = fields.int(DetectionOutput.keepTopK);
    const ref = node.apply('detectByClass', inputs.slice(0, 5), {
      classes: fields.int(DetectionOutput.classCount),
      limit: limit < 0 ? Infinity : limit,
      maxOverlap: fields.float(DetectionOutput.nmsThreshold),
      minScore: fields.float(DetectionOutput.confidenceThreshold),
      minObjectness: fields.float(DetectionOutput.objectnessScore, 0.01),
    });
    return { ref, layout: 'NC4HW4' };
  },

  DetectionPostProcess(node, ...inputs) {
    const fields = node.parameters(Tag.PostProcess);
    const scales = [...(fields.floats(PostProcess.scales) ?? [])];
    if (fields.flag(PostProcess.useRegularNms)) unsupported('DetectionPostProcess with regular suppression');
    if (scales.length !== 4) invalidModel('it needs 4 scales');
    return node.applyAll('detectByAnchor', inputs, {
      classes: fields.int(PostProcess.numClasses),
      classesPerBox: fields.int(PostProcess.maxClassesPerDetection),
      limit: fields.int(PostProcess.maxDetections),
      maxOverlap: fields.float(PostProcess.iouThreshold),
      minScore: fields.float(PostProcess.scoreThreshold),
      scales,
    });
  },

  /** Scores of rank 3 give ONNX's rows of image, class and box; those of rank 1 give TensorFlow's list of boxes. */
  NonMaxSuppressionV2(node, boxes, scores, ...thresholds) {
    const rows = node.nonMaxSuppression(node.expand(boxes, [1, 1, 1]), node.expand(scores, [1, 1, 1]), ...thresholds);
    const rank = node.rank(scores);
    return node.fitRank(node.slice(node.cast(rows, 'int32'), node.sub(3, rank), [3], [1]), node.min(rank, 2));
  },
};
