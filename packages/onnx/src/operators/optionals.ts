// An optional is its value, or else a tensor of `ABSENT_SHAPE`. A sequence without a value has that for its elements.
import type { Ref } from '@tensel/graph';
import { ABSENT_SHAPE } from '@tensel/graph/internal';
import type { Conversions, OnnxNode } from '../node.ts';
import { isSequence, type RaggedItems } from '../sequence.ts';
import { dtypeOf } from '../tensors.ts';
import { raggedOfList, raggedSequence } from './ragged.ts';

function absent(node: OnnxNode): Ref {
  const type = node.attribute('type')?.message.message(14) ?? node.lacks('type');
  const itemType = type.message(4)?.message(1);
  const tensorType = (itemType ?? type).message(1) ?? node.refuse('a type that is no tensor or sequence of them');
  const dtype = dtypeOf(tensorType.integer(1) ?? 0);
  const nothing = node.filled(0, dtype, ABSENT_SHAPE);
  return itemType ? raggedSequence({ ...raggedOfList(node, [], dtype), elements: nothing }) : nothing;
}

/** Any other sequence is sure to be there. */
const raggedIn = (value: Ref): RaggedItems | undefined =>
  isSequence(value) && 'elements' in value.items ? value.items : undefined;

export const optionalConversions: Conversions = {
  Optional(node, [value]) {
    node.attribute('type');
    return value ?? absent(node);
  },
  OptionalGetElement(node, [value]) {
    if (!isSequence(value)) return node.applyUnlisted('expectValue', [value]);
    const items = raggedIn(value);
    return items ? raggedSequence({ ...items, elements: node.applyUnlisted('expectValue', [items.elements]) }) : value;
  },
  OptionalHasElement(node, [value]) {
    const tensor = isSequence(value) ? raggedIn(value)?.elements : value;
    return tensor ? node.applyUnlisted('hasValue', [tensor], {}, 'bool') : node.filled(value ? 1 : 0, 'bool', []);
  },
};
