import { addressIndex } from '../addressing.ts';
import { type AxisTable, LINEAR_KERNEL, tabulate } from '../axes/table.ts';
import { checkChoice, checkNumbers, checkResultLength, checkSize, LimitError } from '../checks.ts';
import {
  type Corners,
  checkCorners,
  type Perspective,
  type Point,
  perspectiveFromCorners,
  type Rectangle,
  type Size,
} from '../geometry.ts';
import {
  type Crop,
  type PictureToTensorOptions,
  perChannel,
  type ResolvedEncoding,
  resolveEncoding,
} from './options.ts';

/** An upright crop. Whatever the weights of a pixel leave short of 1 goes to the pad colour. */
export interface SeparableSampling {
  kind: 'separable';
  columns: AxisTable;
  rows: AxisTable;
}

/** Any other crop. A pixel is the mean of a regular grid of reads across it. */
export interface WarpSampling {
  kind: 'warp';
  /** From the content's coordinates to the picture's. */
  map: Perspective;
  filter: 'nearest' | 'linear';
  /** Reads per pixel, across and down. */
  samples: Size;
}

/** Picture-to-tensor with every choice made, for one size of picture. */
export interface PicturePlan extends ResolvedEncoding {
  size: Size;
  shape: number[];
  /** The pixels of the tensor that show the picture. */
  content: Rectangle;
  /** Where the content's corners lie in the picture. */
  corners: Corners;
  sampling: SeparableSampling | WarpSampling;
  outside: 'edge' | 'pad';
  /** Red, green and blue. */
  pad: number[];
  background: number[] | undefined;
}

const FARTHEST_CORNER = 2 ** 31;

/** Antialiasing reads every pixel of the crop, so its size has to be bounded. */
const MAX_ANTIALIASED_AREA = 2 ** 30;
const MAX_ANTIALIASED_SIDE = 2 ** 20;

function cornersOf(crop: Crop): Corners {
  if (typeof crop !== 'object' || crop === null)
    throw new TypeError('A crop is { x, y, width, height } or { corners }');
  if ('corners' in crop) {
    checkCorners(crop.corners);
    return crop.corners;
  }
  const { x, y, width, height, angle = 0 } = crop;
  checkNumbers("The crop's x, y, width, height and angle", [x, y, width, height, angle], 5);
  if (width <= 0 || height <= 0) throw new RangeError(`A crop of ${width}x${height} pixels is empty`);
  const corner = (across: number, down: number): Point => {
    if (angle === 0) return [x + across * width, y + down * height];
    const dx = (across - 0.5) * width;
    const dy = (down - 0.5) * height;
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    return [x + width / 2 + dx * cos - dy * sin, y + height / 2 + dx * sin + dy * cos];
  };
  return [corner(0, 0), corner(1, 0), corner(1, 1), corner(0, 1)];
}

/** The longer of each pair of opposite sides. */
function extentOf([topLeft, topRight, bottomRight, bottomLeft]: Corners): Size {
  const distance = (a: Point, b: Point): number => Math.hypot(a[0] - b[0], a[1] - b[1]);
  return [
    Math.max(distance(topLeft, topRight), distance(bottomLeft, bottomRight)),
    Math.max(distance(topLeft, bottomLeft), distance(topRight, bottomRight)),
  ];
}

function wholeSize([width, height]: Size, factor = 1): Size {
  return [Math.max(1, Math.round(width * factor)), Math.max(1, Math.round(height * factor))];
}

function placeContent(
  size: Size,
  extent: Size,
  { fit = 'stretch', align = 'center' }: PictureToTensorOptions,
): Rectangle {
  checkChoice('align', align, ['center', 'top-left']);
  if (typeof fit === 'object' && fit !== null) {
    const { x, y, width, height } = fit;
    const isWhole = [x, y, width, height].every(Number.isInteger) && Math.min(x, y, width - 1, height - 1) >= 0;
    if (isWhole && x + width <= size[0] && y + height <= size[1]) return { x, y, width, height };
    throw new RangeError(`fit must be whole pixels inside the ${size.join('x')} tensor, not ${JSON.stringify(fit)}`);
  }
  checkChoice('fit', fit, ['stretch', 'letterbox']);
  if (fit === 'stretch') return { x: 0, y: 0, width: size[0], height: size[1] };
  const [width, height] = wholeSize(extent, Math.min(size[0] / extent[0], size[1] / extent[1]));
  if (align === 'top-left') return { x: 0, y: 0, width, height };
  return { x: Math.floor((size[0] - width) / 2), y: Math.floor((size[1] - height) / 2), width, height };
}

/** The table that resizes the span from `start` to `end` as if it had been cut out first. */
function cropTable(
  start: number,
  end: number,
  outSize: number,
  pictureSize: number,
  options: PictureToTensorOptions,
): AxisTable {
  const first = Math.floor(start);
  const isAntialiased = options.filter === 'antialias';
  const addressing = options.outside === 'pad' ? 'clamp' : 'clamp-to-edge';
  const positions = new Float64Array(outSize).map((_, output) => {
    const centre = start - first + ((output + 0.5) * (end - start)) / outSize;
    return options.filter === 'nearest' ? Math.floor(centre) : centre - 0.5;
  });
  return tabulate(positions, {
    size: Math.ceil(end) - first,
    kernel: LINEAR_KERNEL,
    stretch: isAntialiased ? Math.max(1, (end - start) / outSize) : 1,
    excludeOutside: isAntialiased,
    locate: (index) => addressIndex(first + index, pictureSize, addressing),
  });
}

function isUpright([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]: Corners): boolean {
  return x0 === x3 && x1 === x2 && y0 === y1 && y2 === y3 && x0 < x1 && y0 < y3;
}

function planSampling(
  pictureSize: Size,
  corners: Corners,
  { width, height }: Rectangle,
  options: PictureToTensorOptions,
): PicturePlan['sampling'] {
  const { filter = 'linear' } = options;
  checkChoice('filter', filter, ['nearest', 'linear', 'antialias']);
  const [across, down] = extentOf(corners);
  if (
    filter === 'antialias' &&
    (across * down > MAX_ANTIALIASED_AREA || Math.max(across, down) > MAX_ANTIALIASED_SIDE)
  ) {
    throw new LimitError(
      `A crop of ${across}x${down} is past the limit for antialiasing: ${MAX_ANTIALIASED_AREA} pixels, ${MAX_ANTIALIASED_SIDE} a side`,
    );
  }
  if (isUpright(corners)) {
    const [[left, top], , [right, bottom]] = corners;
    const columns = cropTable(left, right, width, pictureSize[0], options);
    return { kind: 'separable', columns, rows: cropTable(top, bottom, height, pictureSize[1], options) };
  }
  const samples: Size = filter === 'antialias' ? wholeSize([across / width, down / height]) : [1, 1];
  const map = perspectiveFromCorners([width, height], corners);
  return { kind: 'warp', map, filter: filter === 'nearest' ? 'nearest' : 'linear', samples };
}

/** Checks the options and works out the geometry. It needs no pixels. */
export function planPicture(pictureSize: Size, options: PictureToTensorOptions): PicturePlan {
  const { crop = { x: 0, y: 0, width: pictureSize[0], height: pictureSize[1] } } = options;
  const { outside = 'edge', pad = 0, background } = options;
  checkChoice('outside', outside, ['edge', 'pad']);
  const encoding = resolveEncoding(options);
  const channelCount = encoding.mean.length;
  const corners = cornersOf(crop);
  if (corners.flat().some((coordinate) => Math.abs(coordinate) > FARTHEST_CORNER)) {
    throw new LimitError(`The crop ${JSON.stringify(crop)} reaches past the limit of ${FARTHEST_CORNER} pixels`);
  }
  const extent = extentOf(corners);
  const { size = wholeSize(extent) } = options;
  checkSize('size', size, 2);
  const [width, height] = size;
  checkResultLength(width * height * channelCount);

  const content = placeContent(size, extent, options);
  return {
    ...encoding,
    size,
    shape: encoding.layout === 'nchw' ? [1, channelCount, height, width] : [1, height, width, channelCount],
    content,
    corners,
    sampling: planSampling(pictureSize, corners, content, options),
    outside,
    pad: perChannel('pad', pad, 3),
    background: background === undefined ? undefined : perChannel('background', background, 3),
  };
}
