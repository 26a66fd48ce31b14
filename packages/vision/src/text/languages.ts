// Which files read which language, and where they come from.
import { invalidInput, quote, TenselError } from '@tensel/ops/internal';
import type { ByteSource, Note } from 'tensel';
import { locateTextModel } from '#host';
import { fetchPinned, inFolder, type PinnedFile, pathOf } from '../hub.ts';
import type { JobOptions } from '../job.ts';

export type Role = 'recognizer' | 'detector' | 'classifier' | 'dictionary';

export interface LanguageOptions {
  /**
   * A language tag such as `de` or `pt-BR`, or `latin` for a mix. Latin scripts take PP-OCRv6 tiny, which is downloaded
   * once. The default is `zh`, whose models are installed, and also read English without accents, € or £.
   */
  language?: string;
  /** A folder or base URL that holds the language's files, in place of the download. */
  languageModels?: string | URL;
}

const INSTALLED: Record<Role, string> = {
  recognizer: 'ch_PP-OCRv4_rec_infer.onnx',
  detector: 'ch_PP-OCRv4_det_infer.onnx',
  classifier: 'ch_ppocr_mobile_v2.0_cls_infer.onnx',
  dictionary: 'ppocr_keys_v1.txt',
};

const LATIN_RECOGNIZER = {
  owner: 'PaddlePaddle',
  repository: 'PP-OCRv6_tiny_rec_onnx',
  revision: '2612ab37152ae0a677521bae4e1e3d4fb4cf7c30',
};

/** The installed classifier serves these too. */
export const LATIN_FILES: Partial<Record<Role, PinnedFile>> = {
  detector: {
    owner: 'PaddlePaddle',
    repository: 'PP-OCRv6_tiny_det_onnx',
    revision: '2ba1506c0380b8f0b03dd142459aac66d4421f6c',
    name: 'inference.onnx',
    bytes: 1_780_590,
    sha256: '193bab7a04fca699a6c82e6abb5b81bdb28177f0abd4062552b04908dafb19f8',
  },
  recognizer: {
    ...LATIN_RECOGNIZER,
    name: 'inference.onnx',
    bytes: 4_462_639,
    sha256: '9ef676d6ed3c88256a2d92c640c44f25b0c40947e111b14b8be8f594091563e6',
  },
  dictionary: {
    ...LATIN_RECOGNIZER,
    name: 'inference.yml',
    bytes: 55_571,
    sha256: '66170210bad538e83fff3c4a3867e547d6bf20b50d64b20347c4b913f3034ea1',
  },
};

/** Those that PP-OCRv6 was trained on, but for Azerbaijani and Vietnamese, whose letters its tiny dictionary lacks. */
// biome-ignore format: a plain list
const LATIN_LANGUAGES = [
  'af', 'bs', 'ca', 'cs', 'cy', 'da', 'de', 'en', 'es', 'et', 'eu', 'fi', 'fil', 'fr', 'ga', 'gl', 'hr', 'hu', 'id', 'is',
  'it', 'ku', 'la', 'lb', 'lt', 'lv', 'mi', 'ms', 'mt', 'nb', 'nl', 'nn', 'no', 'oc', 'pl', 'pt', 'qu', 'rm', 'ro', 'sk',
  'sl', 'sq', 'sr-Latn', 'sv', 'sw', 'tr', 'uz',
];

/** A tag's language and script, such as `de Latn` for `de-CH`, `de_CH` and `deu`. */
function writingOf(tag: string): string | undefined {
  try {
    const { language, script } = new Intl.Locale(tag.replaceAll('_', '-')).maximize();
    return `${language} ${script}`;
  } catch {
    return undefined;
  }
}

function isLatin(language: string): boolean {
  const writing = writingOf(language);
  if (writing === writingOf('zh')) return false;
  if (['latin', ...LATIN_LANGUAGES].some((tag) => writingOf(tag) === writing)) return true;
  const known = `the languages are zh, latin, ${LATIN_LANGUAGES.join(', ')}`;
  invalidInput(
    `there is no model for the language ${quote(String(language))}, so give a recognizer with its dictionary; ${known}`,
  );
}

/** Gives a function that finds each of a language's files. What the user should know of that is added to `notes`. */
export function languageFiles(
  { language, languageModels }: LanguageOptions,
  notes: Note[],
): (role: Role, options: JobOptions) => Promise<ByteSource> {
  const pinned = language != null && isLatin(language) ? LATIN_FILES : {};
  return async (role, options) => {
    const file = pinned[role];
    if (!file) return locateTextModel(INSTALLED[role]);
    if (languageModels) return inFolder(languageModels, pathOf(file));
    return fetchPinned(file, options, notes).catch((error) => {
      if (!(error instanceof TenselError)) throw error;
      const advice = 'to do without the download, give `languageModels` (--language-models)';
      throw new TenselError(error.code, `${error.message}; ${advice}`, { cause: error });
    });
  };
}
