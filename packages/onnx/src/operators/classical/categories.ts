// The operators that look values up in a list.
import type { Ref } from '@tensel/graph';
import { ascending } from '@tensel/ir/internal';
import { type DType, indicesTo, invalidModel, type Scalar } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../../node.ts';
import { readTensor } from '../../tensors.ts';
import { classesOf, labelsOf, stringsIn, withLabels } from './labels.ts';
import { checkLength, constantOf, integerOf, integersOf, numbersOf, stringsOf } from './lists.ts';

type Item = Scalar | string;

interface Items {
  readonly dtype: DType | 'string';
  readonly items: readonly Item[];
}

const pick = (node: OnnxNode, table: Ref, places: Ref): Ref => node.apply('gather', [table, places], { axis: 0 });

/** The place of each value's key, or else `absent`, by binary search. */
function placesOfNumbers(node: OnnxNode, x: Ref, places: ReadonlyMap<Item, number>, absent: number): Ref {
  const keys = ([...places.keys()] as Scalar[]).filter((key) => !Number.isNaN(key)).sort(ascending);
  const otherwise = node.where(
    node.isNaN(x),
    constantOf(node, 'int32', [places.get(Number.NaN) ?? absent], []),
    absent,
  );
  if (keys.length === 0) return otherwise;
  const table = constantOf(node, x.dtype, keys);
  let rank = constantOf(node, 'int32', [0], []);
  for (let step = 2 ** Math.floor(Math.log2(keys.length)); step >= 1; step /= 2) {
    const next = node.min(node.add(rank, step), keys.length - 1);
    rank = node.where(node.lessEqual(pick(node, table, next), x), next, rank);
  }
  const placesByRank = keys.map((key) => places.get(key) as number);
  const found = pick(node, constantOf(node, 'int32', placesByRank), rank);
  return node.where(node.equal(pick(node, table, rank), x), found, otherwise);
}

/** The place of each value among the keys, or else their count. From opset 4 on, NaN is a key like any other. */
function placesAmong(node: OnnxNode, x: Ref, { dtype, items }: Items, repeats: 'first' | 'last'): Ref {
  const entries = items.map((key, place) => [key, place] as const);
  const places = new Map(repeats === 'last' ? entries : entries.reverse());
  if (node.opset < 4) places.delete(Number.NaN);
  const labels = labelsOf(x);
  const given = labels ? 'string' : x.dtype;
  if (given !== dtype) invalidModel(`its keys are ${dtype}, but its input is ${given}`);
  if (!labels) return placesOfNumbers(node, x, places, items.length);
  const placesByLabel = labels.map((label) => places.get(label) ?? items.length);
  return pick(node, constantOf(node, 'int32', placesByLabel), x);
}

/** The last of the values is for an input that is no key. */
function translate(node: OnnxNode, x: Ref, keys: Items, { dtype, items }: Items, repeats: 'first' | 'last'): Ref {
  checkLength('of values', items.slice(1), keys.items.length);
  const places = placesAmong(node, x, keys, repeats);
  if (dtype === 'string') return withLabels(node, node.cast(places, 'int64'), items as string[]);
  return pick(node, constantOf(node, dtype, items as Scalar[]), places);
}

function tensorItems(node: OnnxNode, name: string): Items | undefined {
  const stored = node.attribute(name)?.tensor;
  if (!stored) return undefined;
  const strings = stringsIn(stored);
  if (strings) return { dtype: 'string', items: strings };
  const { dtype, data } = readTensor(stored, node.converter.files);
  return { dtype, items: [...data] };
}

function itemsOf(node: OnnxNode, prefix: string): Items {
  const lists: (Items | undefined)[] = [
    { dtype: 'int64', items: integersOf(node, `${prefix}_int64s`) },
    { dtype: 'float32', items: [...numbersOf(node, `${prefix}_floats`)] },
    { dtype: 'string', items: stringsOf(node, `${prefix}_strings`) },
    tensorItems(node, `${prefix}_tensor`),
  ];
  return lists.find((list) => list?.items.length) ?? invalidModel(`it has no ${prefix}`);
}

function withDefault(node: OnnxNode, { dtype, items }: Items): Items {
  const defaults = {
    string: node.string('default_string') ?? '_Unused',
    float: node.number('default_float', -0),
    int: integerOf(node, 'default_int64', -1n),
  };
  const given = tensorItems(node, 'default_tensor');
  if (given && given.dtype !== dtype) invalidModel(`its values are ${dtype}, but its default is ${given.dtype}`);
  const kind = dtype === 'string' ? dtype : dtype.startsWith('float') ? 'float' : 'int';
  return { dtype, items: [...items, given?.items[0] ?? defaults[kind]] };
}

/** From text to integers, or back. */
function mapCategories(node: OnnxNode, x: Ref, strings: string[], integers: bigint[]): Ref {
  const sides: Items[] = [
    { dtype: 'string', items: strings },
    { dtype: 'int64', items: integers },
  ];
  const [keys, values] = labelsOf(x) ? sides : sides.reverse();
  return translate(node, x, keys, withDefault(node, values), 'last');
}

/** Ones, or a failure of the run where a value is none of the categories. */
function checkKnown(node: OnnxNode, places: Ref, count: number): Ref {
  const { builder } = node;
  const { origin } = builder;
  const ones = constantOf(node, 'float32', Array(count).fill(1));
  builder.origin = origin && { ...origin, failure: 'a value is none of its categories' };
  const checked = pick(node, ones, places);
  builder.origin = origin;
  return checked;
}

export const categoryConversions: Conversions = {
  CategoryMapper: (node, [x]) =>
    mapCategories(node, x, stringsOf(node, 'cats_strings'), integersOf(node, 'cats_int64s')),
  LabelEncoder(node, [x]) {
    const classes = stringsOf(node, 'classes_strings');
    if (classes.length > 0) return mapCategories(node, x, classes, indicesTo(classes.length).map(BigInt));
    return translate(node, x, itemsOf(node, 'keys'), withDefault(node, itemsOf(node, 'values')), 'first');
  },
  OneHotEncoder(node, [x]) {
    const categories = itemsOf(node, 'cats');
    const count = categories.items.length;
    const places = node.unsqueeze(placesAmong(node, node.cast(x, 'int64'), categories, 'last'), [-1]);
    const hot = node.cast(node.equal(places, constantOf(node, 'int32', indicesTo(count))), 'float32');
    return node.flag('zeros', true) ? hot : node.mul(hot, checkKnown(node, places, count));
  },
  /** A map for each row stays the tensor that it was made from. */
  ZipMap: (node, [x]) => withLabels(node, node.expand(x, [1, 1]), classesOf(node, 'classlabels_int64s').map(String)),
};
