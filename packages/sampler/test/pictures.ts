/**
 * RGB noise over a checkerboard of black and white, the hardest kind of picture for two filters to agree on.
 * The noise is the top byte of the generator `state = 1664525 · state + 1013904223 (mod 2^32)`, started from 1.
 */
export function noisePicture(width, height) {
  let state = 1;
  const data = new Uint8Array(width * height * 3).map((_, i) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const pixel = Math.floor(i / 3);
    const square = (Math.floor((pixel % width) / 7) + Math.floor(pixel / width / 5)) % 4;
    return square % 2 === 1 ? state >>> 24 : (square / 2) * 255;
  });
  return { data, width, height };
}

/** A picture whose pixel (x, y) has the levels that `color` gives. */
export function paint(width, height, color) {
  const levels = Array.from({ length: width * height }, (_, i) => color(i % width, Math.floor(i / width)));
  return { data: Uint8Array.from(levels.flat()), width, height };
}
