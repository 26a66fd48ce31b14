// Turns the weights that train.py writes into models/upscaler.mnn.
import { readFileSync, writeFileSync } from 'node:fs';
import { MnnWriter } from '@tensel/testing/mnn-writer';

interface Layer {
  weights: number[];
  bias: number[];
  /** Of the PReLU that follows. The last layer has none. */
  slopes?: number[];
}

const KERNEL = 3;
const FACTOR = 2;
/** MNN's numbers. */
const ADD = 0;
const BILINEAR = 2;
const HALF_PIXEL = 2;

function addLayer(writer: MnnWriter, input: string, { weights, bias, slopes }: Layer): string {
  const outputCount = bias.length;
  const inputCount = weights.length / outputCount / KERNEL ** 2;
  const common = { kernelX: KERNEL, kernelY: KERNEL, padX: 1, padY: 1, inputCount, outputCount };
  const sum = writer.op('Convolution', [input], { Convolution2D: { common, weight: weights, bias } });
  return slopes ? writer.op('PReLU', [sum], { PRelu: { slopeCount: slopes.length, slope: slopes } }) : sum;
}

function writeUpscaler(layers: readonly Layer[]): Uint8Array {
  const writer = new MnnWriter();
  const input = writer.input('input', [1, 3, -1, -1]);
  const small = writer.op('ConvertTensor', [input], { TensorConvertInfo: { source: 'NCHW', dest: 'NC4HW4' } });
  const features = layers.reduce((tensor, layer) => addLayer(writer, tensor, layer), small);
  const detail = writer.op('DepthToSpace', [features], { DepthSpaceParam: { blockSize: FACTOR, mode: 'CRD' } });
  const smooth = writer.op('Interp', [small], {
    Interp: { widthScale: FACTOR, heightScale: FACTOR, resizeType: BILINEAR, ctm: HALF_PIXEL },
  });
  const large = writer.op('BinaryOp', [detail, smooth], { BinaryOp: { opType: ADD } });
  const outputNames = ['output'];
  writer.op(
    'ConvertTensor',
    [large],
    { TensorConvertInfo: { source: 'NC4HW4', dest: 'NCHW' } },
    { outputs: outputNames },
  );
  return writer.bytes({ outputNames });
}

const layers: Layer[] = JSON.parse(readFileSync(process.argv[2], 'utf8'));
writeFileSync(new URL('../models/upscaler.mnn', import.meta.url), writeUpscaler(layers));
