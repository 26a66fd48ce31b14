// The commands and their options. Each command's code is imported when it runs, so that the others cost no time.
import { Command, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { collect, collectShape, parseCount, parsePages, parsePerChannel, parseShare, parseSize } from './arguments.ts';
import { oneLine } from './terminal.ts';

const PICTURE_FORMATS = 'JPEG, PNG, WebP, AVIF, TIFF, GIF, SVG, BMP or PDF';
const LANGUAGE_ADVICE = `
For a European language, or any text with accents, € or £, give --language: the
built-in models misread those signs. The first use downloads 6 MB from Hugging
Face and keeps them in ~/.cache/tensel.`;

function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  $ tensel ${line}`).join('\n')}`;
}

function addPictureJob(program: Command, name: string, description: string, confidence: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('<pictures...>', PICTURE_FORMATS)
    .option('--pages <ranges>', 'the pages of a TIFF or PDF, such as 1-3,7,10- (default: all)', parsePages)
    .option('--draw <path>', 'draw the boxes into this picture file, or into pictures in this folder')
    .option('--min-confidence <share>', `leave out what is less sure (default: ${confidence})`, parseShare);
}

function addRetouchingJob(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('<picture>', PICTURE_FORMATS)
    .requiredOption('-o, --output <file>', 'the picture to write; its extension names the format');
}

function withNormalisation(command: Command): Command {
  return command
    .option('--mean <numbers>', 'subtracted from levels of 0 to 255: one number, or one per channel', parsePerChannel)
    .option('--scale <numbers>', 'then multiplied in, such as 1/255', parsePerChannel);
}

function addPictureCommands(program: Command): void {
  addPictureJob(program, 'ocr', 'read the text in pictures and documents', '0.5')
    .option('-l, --language <tag>', 'such as de, fr, pl or en, or latin for a mix (default: zh, with plain English)')
    .addOption(
      new Option(
        '--language-models <place>',
        "a folder or base URL with the language's models, in place of the download",
      ).implies({ language: 'latin' }),
    )
    .option('--rows', "keep a row's cells on one line, with tabs between them")
    .option('--recognizer <file>', "another script's PP-OCR recogniser")
    .option('--dictionary <file>', "that recogniser's signs: one on each line, or its inference.yml")
    .option('--detector <file>', 'another PP-OCR text detector')
    .option('--classifier <file>', 'another PP-OCR direction classifier')
    .option('--max-pixels <count>', 'the most pixels that the detector looks at', parseCount)
    .addHelpText('after', LANGUAGE_ADVICE)
    .addHelpText(
      'after',
      examples(
        'ocr receipt.jpg',
        'ocr Rechnung.pdf --language de --pages 1-3 --rows',
        'ocr scans/*.png --json --draw boxes/',
      ),
    )
    .action(async (files, _, command) => (await import('./commands/ocr.ts')).ocr(files, command.optsWithGlobals()));

  addPictureJob(program, 'faces', 'find the faces in pictures, with their key points', '0.6, or 0.7 for UltraFace')
    .option('--min-size <pixels>', 'the smallest face to search for (default: a 64th of the longer side)', parseCount)
    .option('-m, --model <file>', 'another BlazeFace model, or an UltraFace one')
    .addHelpText('after', examples('faces team.jpg --draw marked.png', 'faces crowd.jpg --min-size 12 --json'))
    .action(async (files, _, command) => (await import('./commands/faces.ts')).faces(files, command.optsWithGlobals()));

  addPictureJob(program, 'detect', 'find objects in pictures with a YOLO or SSD model', '0.25 for YOLO, 0.5 for SSD')
    .requiredOption('-m, --model <file>', 'a YOLO or SSD model, as ONNX, MNN or TFLite')
    .option('--labels <file>', "the classes' names: one on each line, JSON or YAML (default: the model's own)")
    .addHelpText(
      'after',
      examples(
        'detect street.jpg -m yolo11n.onnx --draw marked.png',
        'detect *.jpg -m yolox.onnx --labels coco.txt --json',
      ),
    )
    .action(async (files, _, command) =>
      (await import('./commands/detect.ts')).detect(files, command.optsWithGlobals()),
    );

  withNormalisation(
    addRetouchingJob(program, 'cutout', "make the background of a person's picture transparent").option(
      '-m, --model <file>',
      'a matting model such as U2-Net or ISNet, for any subject and finer edges',
    ),
  )
    .addHelpText('after', examples('cutout portrait.jpg -o portrait.png', 'cutout shoe.jpg -o shoe.png -m u2net.onnx'))
    .action(async (file, _, command) => (await import('./commands/cutout.ts')).cutout(file, command.optsWithGlobals()));

  addRetouchingJob(program, 'upscale', 'double the width and height of a picture')
    .addHelpText('after', examples('upscale logo.png -o logo-2x.png'))
    .action(async (file, _, command) =>
      (await import('./commands/upscale.ts')).upscale(file, command.optsWithGlobals()),
    );
}

function addModelCommand(program: Command, name: string, description: string): Command {
  return program.command(name).description(description).argument('<model>', 'an .mnn, .onnx or .tflite file');
}

function withInputs(command: Command): Command {
  command
    .option('-i, --input <name=file>', 'a .npy file or a picture; the only input needs no name (repeatable)', collect)
    .option('--size <WxH>', "the size to give pictures (default: the model's, or else their own)", parseSize);
  return withNormalisation(command).option('--bgr', 'give pictures as blue, green, red');
}

function withShapes(command: Command): Command {
  return command.option('--shape <name=sizes>', "an input's shape, such as x=1x3x48x320 (repeatable)", collectShape);
}

function addModelCommands(program: Command): void {
  withInputs(addModelCommand(program, 'run', 'run a model on .npy files or pictures'))
    .option(
      '-o, --output <path>',
      'write each output as NAME.npy into this folder, or the only one into this .npy file',
    )
    .option('--tensor <name>', "return this tensor in place of the model's outputs (repeatable)", collect)
    .addHelpText(
      'after',
      examples('run model.onnx --input x=x.npy -o out/', 'run RFB-320.mnn -i photo.jpg --mean 127 --scale 1/128'),
    )
    .action(async (file, _, command) => (await import('./commands/run.ts')).run(file, command.optsWithGlobals()));

  withShapes(addModelCommand(program, 'inspect', "show a model's inputs, outputs, operators, size and cost"))
    .option('--svg <file>', 'draw the graph into this file')
    .addHelpText('after', examples('inspect model.mnn', 'inspect model.onnx --shape x=1x3x640x640 --svg graph.svg'))
    .action(async (file, _, command) =>
      (await import('./commands/inspect.ts')).inspect(file, command.optsWithGlobals()),
    );

  withShapes(withInputs(addModelCommand(program, 'bench', 'time a model, as a whole and by node')))
    .option('--runs <count>', 'timed runs (default: as many as fit in 2 seconds, from 3 to 200)', parseCount)
    .option('--top <count>', 'how many of the slowest steps to list', parseCount, 15)
    .addHelpText('after', examples('bench model.onnx --threads 1', 'bench model.mnn --shape 1x3x480x640 --json'))
    .action(async (file, _, command) => (await import('./commands/bench.ts')).bench(file, command.optsWithGlobals()));

  withShapes(withInputs(addModelCommand(program, 'check', 'compare every node with the reference backend')))
    .option('--tolerance <share>', "the error allowed, as a share of a tensor's largest value", parseShare, 1e-3)
    .addHelpText('after', examples('check model.onnx --backend webgpu', 'check model.mnn --backend cpu -i x.npy'))
    .action(async (file, _, command) => (await import('./commands/check.ts')).check(file, command.optsWithGlobals()));
}

export function createProgram(): Command {
  const backends = ['auto', 'cpu', 'webgpu', 'reference'];
  const program = new Command('tensel')
    .description('Runs MNN, ONNX and TFLite models on pictures and tensors.')
    .version(manifest.version)
    .option('--json', 'print results as JSON, one line for each')
    .addOption(new Option('--backend <name>', 'where to compute').choices(backends).default('auto'))
    .addOption(new Option('--target <name>', 'what cpu compiles to').choices(['auto', 'wasm', 'x64']).default('auto'))
    .option('--threads <count>', 'the most threads that cpu uses (default: the cores, up to 8)', parseCount)
    .addHelpText(
      'after',
      examples(
        'ocr receipt.jpg',
        'inspect model.onnx --svg graph.svg',
        'run model.mnn --input x=x.npy -o out/',
        'help run',
      ),
    )
    .addHelpText('afterAll', '\nExit codes: 0 done, 1 the job failed, 2 wrong usage.')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(`${oneLine(text.trim())}\n`) })
    .exitOverride();
  addPictureCommands(program);
  addModelCommands(program);
  return program;
}
