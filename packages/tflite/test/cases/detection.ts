import { flexMap } from '@tensel/testing/tflite-writer';
import { type Cases, FLOAT, INTEGER } from './net.ts';

export const detectionCases: Cases = {
  suppression(net) {
    // The second box overlaps the first by exactly a half, which is enough to go.
    const boxes = net.x([4, 4], {}, [0, 0, 2, 2, 0, 0, 2, 1, 3, 3, 4, 4, 5, 5, 6, 6]);
    const inputs = [
      boxes,
      net.x([4], {}, [0.75, 0.5, 1, 0.25]),
      net.integers([3], []),
      net.floats([0.5], []),
      net.floats([0.25], []),
    ];
    net.opWithAll('NON_MAX_SUPPRESSION_V4', inputs, {}, [INTEGER, INTEGER]);
    net.opWithAll('NON_MAX_SUPPRESSION_V5', [...inputs, net.floats([0], [])], {}, [INTEGER, FLOAT, INTEGER]);
  },
  "a detector's end"(net) {
    const anchors = net.floats([0.5, 0.5, 1, 1, 0.5, 0.6, 1, 1, 3, 3, 1, 2, 6, 6, 2, 1], [4, 4]);
    // The last anchor's best score is the threshold, which is enough to stay.
    const scores = net.x([1, 4, 3], {}, [1, 0.9, 0.3, 1, 0.4, 0.8, 1, 0.6, 0.7, 1, 0.25, 0]);
    const inputs = [net.x([1, 4, 4]), scores, anchors];
    const scales = { y_scale: 10, x_scale: 20, h_scale: 15, w_scale: 25 };
    const shared = {
      ...scales,
      num_classes: 2,
      max_detections: 3,
      max_classes_per_detection: 1,
      nms_score_threshold: 0.25,
      nms_iou_threshold: 0.5,
    };
    for (const options of [{}, { max_classes_per_detection: 2 }, { use_regular_nms: true, detections_per_class: 2 }]) {
      net.opWithAll('TFLite_Detection_PostProcess', inputs, flexMap({ ...shared, ...options }), [
        FLOAT,
        FLOAT,
        FLOAT,
        FLOAT,
      ]);
    }
  },
};
