import * as common from 'onnxruntime-common';
import { InferenceSession } from './session.ts';
import { listSupportedBackends } from './supported.ts';
import { Tensor } from './tensor.ts';

// `env` is among these: callers may set it through either package.
export * from 'onnxruntime-common';
export { InferenceSession, listSupportedBackends, Tensor };

export default { ...common, InferenceSession, listSupportedBackends, Tensor };
