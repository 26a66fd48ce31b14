// No tensor holds text. Where a model gives some, its tensor holds indices into a list of labels.
import type { GraphBuilder, Ref } from '@tensel/graph';
import type { Labelled } from '@tensel/graph/internal';
import { formatShape, invalidModel, quote, sizeOf } from '@tensel/ops/internal';
import type { StoredTensor } from '../../model.ts';
import type { Conversion, OnnxNode } from '../../node.ts';
import { constantOf, integersOf, stringsOf } from './lists.ts';

const STRING_TYPE = 8;

/** These only move the elements of their first input. */
const MOVES_TEXT =
  /^(Identity|Reshape|Flatten|Squeeze|Unsqueeze|Transpose|Slice|Expand|Tile|Gather|GatherElements|ai\.onnx\.ml\.ArrayFeatureExtractor)$/;
const READS_TEXT = /^ai\.onnx\.ml\.(LabelEncoder|CategoryMapper)$/;

export const labelsOf = (ref: Labelled | undefined): Labelled['labels'] => ref?.labels;

/** On a ref of its own, since others may use the same tensor as numbers. */
export function withLabels(node: OnnxNode, x: Ref, labels: readonly string[]): Labelled {
  return Object.assign(node.identity(x), { labels });
}

/** Nothing for a tensor of numbers. */
export function stringsIn({ message }: StoredTensor): string[] | undefined {
  return message.integer(2) === STRING_TYPE ? message.strings(6) : undefined;
}

export function readText(stored: StoredTensor, builder: GraphBuilder): Labelled | undefined {
  const labels = stringsIn(stored);
  if (!labels) return undefined;
  const shape = stored.message.integers(1);
  if (sizeOf(shape) !== labels.length || shape.some((size) => size < 0)) {
    invalidModel(`the ${labels.length} strings of ${quote(stored.name)} do not fit its shape ${formatShape(shape)}`);
  }
  const data = BigInt64Array.from(labels, (_, index) => BigInt(index));
  return Object.assign(builder.constant({ dtype: 'int64', shape, data }), { labels });
}

/** The same conversion, which hands labels on where it can, and never takes text for numbers. */
export function keepingLabels(conversion: Conversion): Conversion {
  return (node, inputs) => {
    const { operator } = node.stored;
    const [first, ...others] = inputs;
    const labels = labelsOf(first);
    if (others.some(labelsOf)) node.refuse('text');
    if (!labels) return conversion(node, inputs);
    if (first.dtype !== 'int64' && operator !== 'Identity') node.refuse('a map');
    if (READS_TEXT.test(operator)) return conversion(node, inputs);
    if (operator === 'Cast' && node.number('to') === STRING_TYPE) return first;
    return MOVES_TEXT.test(operator) ? withLabels(node, conversion(node, inputs) as Ref, labels) : node.refuse('text');
  };
}

/** The attribute with the integers has another name in each operator. */
export function classesOf(node: OnnxNode, integers: string): string[] | bigint[] {
  const [strings, numbers] = [stringsOf(node, 'classlabels_strings'), integersOf(node, integers)];
  return strings.length > 0 ? strings : numbers.length > 0 ? numbers : invalidModel('it has no class labels');
}

export const areStrings = (values: ArrayLike<unknown>): values is string[] => typeof values[0] === 'string';

/** The label of the class at each index. */
export function labelAt(node: OnnxNode, indices: Ref, classes: string[] | bigint[]): Ref {
  const places = node.cast(indices, 'int64');
  if (areStrings(classes)) return withLabels(node, places, classes);
  return node.apply('gather', [constantOf(node, 'int64', classes), places], { axis: 0 });
}
