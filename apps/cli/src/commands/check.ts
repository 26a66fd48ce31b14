import { describePorts } from '@tensel/graph/internal';
import { describeOrigin } from '@tensel/ir/internal';
import { type BackendOptions, load, type Note } from 'tensel';
import { readGraph } from 'tensel/internal';
import { backendOptionsOf } from '../arguments.ts';
import { compare, type Difference, type Runner } from '../models/compare.ts';
import { type InputOptions, trialInputs } from '../models/inputs.ts';
import { oneLine, paint, print, printJson, printNotes } from '../terminal.ts';

interface CheckOptions extends InputOptions {
  tolerance: number;
}

function toJson(difference: Difference | undefined): object | null {
  if (!difference) return null;
  const { origin, error, detail, isFused } = difference;
  const size = Number.isFinite(error) ? error : String(error);
  return { node: origin.name, operator: origin.operator, difference: size, detail, fused: isFused };
}

function describe({ origin, error }: Difference): string {
  return `${describeOrigin(origin)}, by ${error.toExponential(1)}`;
}

export async function check(file: string, options: CheckOptions): Promise<void> {
  const { tolerance } = options;
  const graph = await readGraph(file, {});
  const { inputs, shapes, attempt } = await trialInputs(describePorts(graph.inputs, graph.facts), options);
  // Loading first refuses a missing backend before the slow reference run, and settles what `auto` means.
  await using whole = await load(graph, backendOptionsOf(options));
  const { backend } = whole;
  const notes: Note[] = [];
  const runnerOn =
    (choice: BackendOptions): Runner =>
    async (part) => {
      await using model = await load(part, choice);
      const outputs = await model.run(inputs);
      notes.push(...model.notes);
      return outputs;
    };
  const { nodes, departure, largest } = await attempt(
    compare(graph, runnerOn({ ...backendOptionsOf(options), backend }), runnerOn({ backend: 'reference' }), tolerance),
  );

  printNotes([...new Map(notes.map((note) => [note.message, note])).values()]);
  if (departure) process.exitCode = 1;
  if (options.json) {
    const differences = { departure: toJson(departure), largest: toJson(largest) };
    printJson({ file, backend, shapes, tolerance, nodes, agrees: !departure, ...differences });
  } else if (departure) {
    const when = departure.isFused ? ', but only when it is fused with the nodes before it' : '';
    print(`${paint('red', `${backend} departs from reference`)} first at ${oneLine(describe(departure))}${when}`);
    print(`  ${departure.detail}`);
  } else {
    print(`${paint('green', `${backend} agrees with reference`)} at all ${nodes} nodes, within ${tolerance}`);
    if (largest?.error) print(`  the largest difference is at ${oneLine(describe(largest))}`);
  }
}
