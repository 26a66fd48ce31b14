import { dirname, join } from 'node:path';
import {
  describePorts,
  type Finding,
  findFusions,
  Graph,
  type Outline,
  type OutlinePort,
  type Ref,
} from '@tensel/graph/internal';
import { formatShape, isFloat, messageOf, quote, sizeOf } from '@tensel/ops/internal';
import { load, TenselError } from 'tensel';
import { FORMAT_NAMES, type Format, outlineOf, readBytes, readGraph } from 'tensel/internal';
import { backendOptionsOf } from '../arguments.ts';
import { protectInputs, save } from '../files.ts';
import { describeShapes, type InputOptions, trialInputs } from '../models/inputs.ts';
import { metric, oneLine, print, printJson, printNote, printTable } from '../terminal.ts';

interface InspectOptions extends InputOptions {
  svg?: string;
}

/** What only a run tells. */
interface Trial {
  flops: number;
  shapes: Record<string, number[]>;
  outputShapes: Record<string, number[]>;
}

/** The matches of one pattern that were fused, or that were not for one reason. */
interface FusionCount {
  pattern: string;
  count: number;
  /** The name of the first match's node. */
  node: string;
  reason?: string;
}

interface Report extends Partial<Trial> {
  file: string;
  format: Format;
  bytes: number;
  inputs: OutlinePort[];
  outputs: OutlinePort[];
  nodes: number;
  operators: Record<string, number>;
  parameters?: number;
  fusions?: FusionCount[];
  unsupported: readonly string[];
}

/** Noise may keep a model's loop from ever ending. */
const TRIAL_MILLISECONDS = 30_000;

function constantsOf({ nodes }: Graph): Ref['constant'][] {
  return nodes.flatMap(({ inputs, attributes }) => [
    ...inputs.map((ref) => ref?.constant),
    ...Object.values(attributes).flatMap((value) => (value instanceof Graph ? constantsOf(value) : [])),
  ]);
}

/** The elements of all constants but scalars and the wide integers that stand for shapes and axes. */
function countParameters(graph: Graph): number {
  let count = 0;
  for (const constant of new Set(constantsOf(graph))) {
    if (constant?.shape.length && (isFloat(constant.dtype) || constant.dtype.endsWith('int8')))
      count += sizeOf(constant.shape);
  }
  return count;
}

function countOperators({ nodes, innerNodes }: Outline): Record<string, number> {
  const counts = new Map<string, number>();
  for (const { operator } of [...nodes, ...innerNodes]) counts.set(operator, (counts.get(operator) ?? 0) + 1);
  return Object.fromEntries([...counts].sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0])));
}

function countFusions(findings: readonly Finding[]): FusionCount[] {
  const counts = new Map<string, FusionCount>();
  for (const { pattern, origin, reason } of findings) {
    const key = `${pattern} ${reason}`;
    const entry = counts.get(key) ?? { pattern, count: 0, node: origin.name, reason };
    counts.set(key, { ...entry, count: entry.count + 1 });
  }
  return [...counts.values()];
}

async function runTrial(graph: Graph, options: InspectOptions): Promise<Trial> {
  const { inputs, shapes, attempt } = await trialInputs(describePorts(graph.inputs, graph.facts), options);
  await using model = await load(graph, backendOptionsOf(options));
  let flops = 0;
  const outputs = await attempt(
    model.run(inputs, {
      signal: AbortSignal.timeout(TRIAL_MILLISECONDS),
      onProfile(profile): void {
        flops = profile.reduce((sum, entry) => sum + entry.flops, 0);
      },
    }),
  );
  const outputShapes = Object.fromEntries(Object.entries(outputs).map(([name, { shape }]) => [name, shape]));
  return { flops, shapes, outputShapes };
}

/** All that takes a model which Tensel can read in full. */
async function examine(file: string, options: InspectOptions): Promise<Partial<Report>> {
  const found: Partial<Report> = {};
  try {
    const graph = await readGraph(file, {});
    found.outputs = describePorts(graph.outputs, graph.facts).map(({ axes, ...port }) => port);
    found.parameters = countParameters(graph);
    found.fusions = countFusions(await findFusions(graph));
    return { ...found, ...(await runTrial(graph, options)) };
  } catch (error) {
    if (error instanceof TenselError && error.code === 'unsupported') return { ...found, unsupported: error.missing };
    const isRead = found.outputs !== undefined;
    if (!isRead || options.shape || (error instanceof TenselError && error.code === 'device')) throw error;
    printNote(`the FLOPs are not counted: ${messageOf(error)}`);
    return found;
  }
}

function printReport(report: Report): void {
  const { file, format, bytes, nodes, parameters, flops, shapes = {}, outputShapes = {}, unsupported } = report;
  const describe = ({ name, dtype, shape, quantization }: OutlinePort): string[] => [
    name,
    dtype ?? '?',
    shape ? formatShape(shape) : '?',
    quantization ? `scale ${Number(quantization.scale.toPrecision(7))}, zero point ${quantization.zeroPoint}` : '',
  ];
  printTable(oneLine(file), [
    ['format', `${FORMAT_NAMES[format]}, ${metric(bytes, 'B')}`],
    ['nodes', String(nodes)],
    ['parameters', parameters?.toLocaleString('en') ?? 'unknown'],
    ['FLOPs', flops === undefined ? 'unknown' : `${metric(flops)}, for ${describeShapes(shapes) || 'no input'}`],
  ]);
  const { fusions = [] } = report;
  const [fused, missed] = [fusions.filter(({ reason }) => !reason), fusions.filter(({ reason }) => reason)];
  const sections: [string, string[][], string?][] = [
    ['Inputs', report.inputs.map(describe)],
    ['Outputs', report.outputs.map((port) => describe({ ...port, shape: port.shape ?? outputShapes[port.name] }))],
    ['Operators', Object.entries(report.operators).map(([operator, count]) => [String(count), operator]), 'r'],
    ['Fused', fused.map(({ count, pattern }) => [String(count), pattern]), 'r'],
    [
      'Not fused',
      missed.map(({ count, pattern, node, reason }) => [String(count), `${pattern}, as at ${quote(node)}: ${reason}`]),
      'r',
    ],
    ['Unsupported', unsupported.length > 0 ? unsupported.map((feature) => [feature]) : [['nothing']]],
  ];
  for (const section of sections.filter(([title, rows]) => rows.length > 0 || !/fused/i.test(title))) {
    print();
    printTable(...section);
  }
}

/** The model's file, and those beside it that hold its weights. MNN's has a fixed name. */
function filesOf(file: string, { externalFiles = [] }: Outline): string[] {
  return [file, `${file}.weight`, ...externalFiles.map((path) => join(dirname(file), ...path.split(/[\\/]/)))];
}

export async function inspect(file: string, options: InspectOptions): Promise<void> {
  const { svg } = options;
  const bytes = await readBytes(file, {});
  const outline = await outlineOf(bytes);
  if (svg !== undefined) protectInputs(filesOf(file, outline), [svg]);
  const report: Report = {
    file,
    format: outline.format,
    bytes: bytes.length,
    inputs: outline.inputs,
    outputs: outline.outputs,
    nodes: outline.nodes.length + outline.innerNodes.length,
    operators: countOperators(outline),
    unsupported: [],
    ...(await examine(file, options)),
  };
  if (svg !== undefined) {
    const { drawDiagram } = await import('../models/diagram.ts');
    await save(svg, drawDiagram({ ...outline, outputs: report.outputs }, report.unsupported));
  }
  if (options.json) printJson(report);
  else printReport(report);
}
