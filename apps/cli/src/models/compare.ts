// Finds the first node of a graph at which two ways of running it part.
import { Graph, type Port, prune, type Ref, usesOf } from '@tensel/graph/internal';
import type { Origin } from '@tensel/ir/internal';
import { isFloat, sameShape, widen } from '@tensel/ops/internal';
import type { Tensor } from 'tensel';

export type Runner = (graph: Graph) => Promise<Record<string, Tensor>>;

/** A tensor that a node of the model file hands on. */
interface Probe {
  origin: Origin;
  port: Port;
}

export interface Difference {
  origin: Origin;
  /** The largest difference, as a share of the largest expected value. */
  error: number;
  /** Where that is, and what was found there. */
  detail: string;
  /** Whether it shows only when the node is fused with those before it. */
  isFused: boolean;
}

export interface Comparison {
  nodes: number;
  departure: Difference | undefined;
  largest: Difference | undefined;
}

/** Keeps a tensor of nothing but rounding noise from counting as wrong. */
const LEAST_SCALE = 0.01;

function probesOf({ nodes, outputs }: Graph): Probe[] {
  const makers = new Map(nodes.flatMap(({ outputs: refs, origin }) => refs.map((ref) => [ref, origin] as const)));
  const handedOn = new Set<Ref>(outputs.map(({ ref }) => ref));
  for (const node of nodes) for (const ref of usesOf(node)) if (makers.get(ref) !== node.origin) handedOn.add(ref);
  return [...makers]
    .filter(([ref]) => handedOn.has(ref))
    .map(([ref, origin], index) => ({ origin, port: { name: `probe ${index}`, dtype: ref.dtype, shape: null, ref } }));
}

function measure(found: Tensor, expected: Tensor): Pick<Difference, 'error' | 'detail'> {
  if (!sameShape(found.shape, expected.shape)) {
    return { error: Infinity, detail: `its shape is [${found.shape}], not [${expected.shape}]` };
  }
  const [a, b] = [widen(found).data, widen(expected).data];
  // Narrow integers are mostly quantised values, which a wide tolerance has to let pass.
  const isExact = !isFloat(expected.dtype) && !/int(8|16)$/.test(expected.dtype);
  let [worst, place, scale] = [0, 0, LEAST_SCALE];
  for (let index = 0; index < b.length; index++) {
    const [x, y] = [Number(a[index]), Number(b[index])];
    if (Number.isFinite(y)) scale = Math.max(scale, Math.abs(y));
    if (a[index] === b[index] || (Number.isNaN(x) && Number.isNaN(y))) continue;
    const distance = isExact || Number.isNaN(x - y) ? Infinity : Math.abs(x - y);
    if (distance > worst) [worst, place] = [distance, index];
  }
  return { error: worst / scale, detail: `element ${place} is ${a[place]}, not ${b[place]}` };
}

export async function compare(graph: Graph, run: Runner, runReference: Runner, tolerance: number): Promise<Comparison> {
  const probes = probesOf(graph);
  const { variables } = graph.facts;
  const state = graph.outputs.filter(({ name }) => variables?.includes(name));
  const exposing = (chosen: readonly Probe[]): Graph =>
    prune(new Graph(graph.inputs, [...chosen.map(({ port }) => port), ...state], graph.nodes, { variables }));
  const expected = await runReference(exposing(probes));
  const differencesOf = async (chosen: readonly Probe[]): Promise<Difference[]> => {
    const found = await run(exposing(chosen));
    const isFused = chosen !== probes;
    return chosen.map(({ origin, port: { name } }) => ({ origin, isFused, ...measure(found[name], expected[name]) }));
  };
  const departs = ({ error }: Difference): boolean => error > tolerance;

  // Asking for every tensor keeps the nodes apart, so the model is also run as users run it.
  const isOutput = ({ port }: Probe): boolean => graph.outputs.some(({ ref }) => ref === port.ref);
  const differences = [...(await differencesOf(probes)), ...(await differencesOf(probes.filter(isOutput)))];
  let departure = differences.find(departs);
  if (departure?.isFused) {
    for (const probe of probes) {
      const [difference] = await differencesOf([probe]);
      if (!departs(difference)) continue;
      departure = difference;
      break;
    }
  }
  const [largest] = differences.toSorted((a, b) => b.error - a.error);
  return { nodes: new Set(probes.map(({ origin }) => origin)).size, departure, largest };
}
