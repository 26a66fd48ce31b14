// Transformers on the webgpu backend beside ONNX Runtime's native WebGPU provider, in the loops that people run them in.
import { getDevice } from '@tensel/backend-webgpu';
import * as peer from 'onnxruntime-node';
import { load } from 'tensel';
import { withArchitectures } from '../architectures.ts';
import { LENGTHS, peerSteps, raceSteps, scriptOf, tenselSteps } from '../loops.ts';
import { printTable, ratio } from '../table.ts';

/** MiniLM meets each of its lengths once, so every run has a new one. */
const RUNS = { 'minilm-f32': LENGTHS, 'smollm-f32': 180, 'whisper-dec-f32': 80, 'whisper-enc-f32': 60 };
const PEER_OPTIONS: peer.InferenceSession.SessionOptions = { executionProviders: ['webgpu'], logSeverityLevel: 3 };

export function benchGpuTransformers(): Promise<void> {
  return withArchitectures(async (builder, folder) => {
    const rows = [];
    for (const [name, runs] of Object.entries(RUNS)) {
      const architecture = builder.build(name, folder);
      await using model = await load(architecture.path, { backend: 'webgpu' });
      const session = await peer.InferenceSession.create(architecture.path, PEER_OPTIONS);
      const steps = [tenselSteps(model, architecture), peerSteps(peer, session)];
      const [ours, theirs] = await raceSteps(name, steps, scriptOf(architecture, builder, runs));
      await session.release();
      rows.push({ Model: name, Tensel: ours, 'ONNX Runtime': theirs, Lead: ratio(theirs / ours) });
    }
    const { device, description } = (await getDevice()).adapterInfo;
    printTable(`WebGPU on ${device} (${description}), median ms for a step.`, rows);
  });
}
