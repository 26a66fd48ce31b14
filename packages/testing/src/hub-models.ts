// Lays the seeded models of the external test data out as transformers.js finds a model on disk.
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { testDataPath } from './data.ts';

const BERT = { model_type: 'bert', hidden_size: 384 };
// biome-ignore format: a plain list
const LLAMA = { model_type: 'llama', hidden_size: 576, num_attention_heads: 9, num_key_value_heads: 3, num_hidden_layers: 30, vocab_size: 49152 };

const MODELS = {
  'minilm-q8': { config: BERT, file: 'model_quantized.onnx' },
  'smollm-q4': { config: LLAMA, file: 'model_q4.onnx' },
  'smollm-genai-q4': { config: LLAMA, file: 'model_q4.onnx' },
};

/** The weights know no language, so a token for each letter serves. */
function letterTokenizer(): object {
  const letters = [...'abcdefghijklmnopqrstuvwxyz'];
  const tokens = ['[PAD]', '[UNK]', ...letters, ...letters.map((letter) => `##${letter}`)];
  const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  return {
    added_tokens: [],
    normalizer: { type: 'BertNormalizer', lowercase: true },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: null,
    decoder: { type: 'WordPiece', prefix: '##' },
    model: { type: 'WordPiece', unk_token: '[UNK]', continuing_subword_prefix: '##', vocab },
  };
}

/** Writes a folder for each model into `hub`. The model files themselves are built in `built`, unless they are there. */
export async function writeHubModels(hub: string, built: string): Promise<void> {
  const { build } = await import(pathToFileURL(testDataPath('models', 'build.mjs')).href);
  for (const [name, { config, file }] of Object.entries(MODELS)) {
    const folder = join(hub, name);
    await mkdir(join(folder, 'onnx'), { recursive: true });
    await symlink(build(name, built).path, join(folder, 'onnx', file));
    const files = {
      config,
      generation_config: {},
      tokenizer: letterTokenizer(),
      tokenizer_config: {
        tokenizer_class: 'BertTokenizer',
        pad_token: '[PAD]',
        unk_token: '[UNK]',
        model_max_length: 512,
      },
    };
    for (const [stem, json] of Object.entries(files))
      await writeFile(join(folder, `${stem}.json`), JSON.stringify(json));
  }
}
