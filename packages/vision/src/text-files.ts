// The text files that go with models: dictionaries and labels.
import { invalidInput, messageOf } from '@tensel/ops/internal';

export function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    invalidInput('it is not UTF-8 text; save it as UTF-8');
  }
}

/** Every scalar stays a string. */
export async function parseYaml(text: string): Promise<unknown> {
  const { load, FAILSAFE_SCHEMA } = await import('js-yaml');
  try {
    return load(text, { schema: FAILSAFE_SCHEMA });
  } catch (error) {
    invalidInput(`it is not valid YAML: ${messageOf(error).split('\n')[0]}`);
  }
}
