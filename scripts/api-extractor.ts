// Runs API Extractor on the main entries of built libraries.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CompilerState, Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor';
import type { Package } from './workspace.ts';

const COMPILER_OPTIONS = {
  lib: ['es2023', 'dom'],
  module: 'esnext',
  moduleResolution: 'bundler',
  types: [],
  strict: true,
  skipLibCheck: true,
};

const entryOf = ({ folder }: Package): string => join(folder, 'dist/index.d.ts');

function configure(library: Package, all: readonly Package[], reportFolder: string): ExtractorConfig {
  const silent = { default: { logLevel: ExtractorLogLevel.None } };
  return ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(library.folder, 'package.json'),
    configObject: {
      projectFolder: library.folder,
      mainEntryPointFilePath: entryOf(library),
      // What a library takes from another's `/internal` entry would otherwise be in no report.
      bundledPackages: all.map(({ manifest }) => manifest.name),
      compiler: { overrideTsconfig: { compilerOptions: COMPILER_OPTIONS, files: all.map(entryOf) } },
      newlineKind: 'lf',
      apiReport: {
        enabled: true,
        reportFolder,
        reportTempFolder: reportFolder,
        reportVariants: ['public'],
        includeForgottenExports: true,
      },
      messages: {
        compilerMessageReporting: { default: { logLevel: ExtractorLogLevel.Error } },
        extractorMessageReporting: silent,
        tsdocMessageReporting: silent,
      },
    },
  });
}

function extractReport(config: ExtractorConfig, compilerState: CompilerState): string {
  const { succeeded } = Extractor.invoke(config, {
    compilerState,
    localBuild: true,
    messageCallback(message): void {
      // What is left unhandled is printed.
      message.handled = message.logLevel !== ExtractorLogLevel.Error;
    },
  });
  if (!succeeded) throw new Error(`API Extractor cannot read ${config.mainEntryPointFilePath}`);
  return readFileSync(join(config.reportFolder, config.reportConfigs[0].fileName), 'utf8');
}

/** API Extractor remarks on the doc comment of nearly every line. */
const COMMENT = /^ *(\/\/.*|\/\*\*.*\*\/)\n/gm;
/** A type whose name is taken, if only by the DOM, is numbered: `Image_2`, `Activation$1`. */
const NUMBERED_TYPE = /\b([A-Z][a-z]\w*)[_$]\d\b/g;
const EXPORTED_APART = /^(.*)\nexport \{ (\w+) as \2 \}$/s;

function declarationsIn(report: string): string[] {
  const code = report.slice(report.indexOf('```ts') + '```ts'.length, report.lastIndexOf('```'));
  const plain = code.replace(COMMENT, '').replace(NUMBERED_TYPE, '$1').trim();
  return plain.split(/\n{2,}(?=\S)/).map((declaration) => declaration.replace(EXPORTED_APART, 'export $1'));
}

/** For each library, the declarations of its exports and of all that they mention, without those marked `@internal`. */
export function extractDeclarations(libraries: readonly Package[]): string[][] {
  const scratch = mkdtempSync(join(tmpdir(), 'tensel-api-'));
  try {
    const configs = libraries.map((library) => configure(library, libraries, scratch));
    // One compilation serves all libraries.
    const compilerState = CompilerState.create(configs[0]);
    return configs.map((config) => declarationsIn(extractReport(config, compilerState)));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
