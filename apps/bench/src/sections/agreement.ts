// Whether each of today's architectures gives onnxruntime-node's result, also after its loop.
import { widen } from '@tensel/ops/internal';
import * as native from 'onnxruntime-node';
import { type BackendName, load } from 'tensel';
import { rowsFor, toleranceOf, withArchitectures } from '../architectures.ts';
import { peerSteps, scriptOf, tenselSteps } from '../loops.ts';
import { relativeDifference } from '../race.ts';
import { printTable } from '../table.ts';

const LOOP_RUNS = 8;
/** On a processor without VNNI, ONNX Runtime's 8-bit products saturate unless it is asked for precision. */
const PEER_OPTIONS = { logSeverityLevel: 3, extra: { session: { x64quantprecision: '1' } } } as const;

export function benchAgreement(backend: BackendName): Promise<void> {
  return withArchitectures(async (builder, folder) => {
    const rows = await rowsFor(builder.names(), async (name) => {
      const architecture = builder.build(name, folder);
      await using model = await load(architecture.path, { backend });
      const session = await native.InferenceSession.create(architecture.path, PEER_OPTIONS);
      const steps = [tenselSteps(model, architecture), peerSteps(native, session)];
      let difference = 0;
      for (const inputs of scriptOf(architecture, builder, architecture.loop ? LOOP_RUNS : 1)) {
        const [ours, theirs] = [await steps[0](inputs), await steps[1](inputs)].map((tensor) => widen(tensor).data);
        difference = Math.max(difference, relativeDifference(ours, theirs));
      }
      await session.release();
      const agrees = difference <= toleranceOf(name);
      if (!agrees) process.exitCode = 1;
      return {
        Difference: difference.toExponential(0),
        Allowed: `${toleranceOf(name)}, ${agrees ? 'met' : 'missed'}`,
      };
    });
    printTable(
      `On ${backend}: the first output's largest difference from onnxruntime-node's, as a share of its L2 norm.`,
      rows,
    );
  });
}
