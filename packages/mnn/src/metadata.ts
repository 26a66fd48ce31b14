import { rootOf, type Table } from '@tensel/graph/internal/flatbuffers';
import { Attribute, Extra, ExtraInfo, Net } from './slots.ts';

/** The converter nests a model's strings in a FlatBuffer of their own. */
function nestedStrings(net: Table): Record<string, string> {
  try {
    const nested = net.table(Net.extraInfo)?.bytes(ExtraInfo.buffer);
    const attributes = nested ? rootOf(nested).tables(Extra.attributes) : [];
    return Object.fromEntries(attributes.map((each) => [each.string(Attribute.key), each.string(Attribute.string)]));
  } catch {
    // Old files keep compiled shaders in the same field.
    return {};
  }
}

/** The business code is a mere word in most files. Ultralytics' exporter describes the model there, as JSON. */
export function metadataOf(net: Table): Record<string, string> {
  const bizCode = net.string(Net.bizCode);
  return { ...(bizCode.startsWith('{') && { bizCode }), ...nestedStrings(net) };
}
