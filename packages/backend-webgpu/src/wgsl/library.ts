// Functions that WGSL lacks, or leaves undefined where models need them. A shader gets those that it calls.
const functions: Record<string, string> = {
  divide: `(n: i32, d: i32) -> vec2i { let q = i32(u32(n) / u32(d)); return vec2(q, n - q * d); }`,
  // A constant that is infinite or NaN does not compile; a call is no constant.
  fromBits: `(bits: u32) -> f32 { return bitcast<f32>(bits); }`,
  magnitude: `(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }`,
  isNaN: `(x: f32) -> bool { return magnitude(x) > 0x7f800000; }`,
  // An integer in the same order as floats, with NaN on top and both zeros equal. A GPU may compare floats as though
  // none were infinite, and the tiny ones 0.
  orderOf: `(x: f32) -> i32 {
    return select(select(i32(magnitude(x)), -i32(magnitude(x)), bitcast<i32>(x) < 0), 0x7fffffff, isNaN(x));
  }`,
  withSignOf: `(x: f32, sign: f32) -> f32 { return fromBits(magnitude(x) | (bitcast<u32>(sign) & 0x80000000)); }`,
  // Hardware division may be 2 ULP out, which would make floor(6 / 3) be 1 and move a quantiser's ties.
  // The correction is in integers, where the low bits of the residue are exact and no compiler simplifies them away.
  divideClosely: `(a: f32, b: f32) -> f32 {
    let bits = bitcast<vec3i>(vec3(a, b, a / b));
    let exponents = (bits >> vec3(23)) & vec3(255);
    let significands = (bits & vec3(0x7fffff)) | vec3(0x800000);
    let shift = u32(exponents.x - exponents.y - exponents.z + 150);
    let residue = (significands.x << shift) - significands.y * significands.z;
    let steps = dot(vec3i(vec3(2 * abs(residue)) > significands.y * vec3(1, 3, 5)), vec3(sign(residue)));
    return bitcast<f32>(bits.z + select(0, steps, all(vec3u(exponents - 1) < vec3(254))));
  }`,
  // Long division of the significands, seven bits an iteration. Gives the remainder's bits and the quotient's low bits.
  longDivide: `(x: f32, y: f32, toNearest: bool) -> vec2u {
    let bits = vec2(magnitude(x), magnitude(y));
    if (bits.y == 0 || bits.x >= 0x7f800000 || bits.y > 0x7f800000) { return vec2(0x7fc00000, 0); }
    let exponents = max(bits >> vec2(23), vec2(1)) - 1;
    if (bits.y == 0x7f800000 || exponents.y > exponents.x + 1) { return vec2(bitcast<u32>(x), 0); }
    let significands = bits - (exponents << vec2(23));
    let exponent = min(exponents.x, exponents.y);
    let divisor = significands.y << (exponents.y - exponent);
    var quotient = significands.x / divisor;
    var rest = significands.x % divisor;
    for (var left = exponents.x - exponent; left > 0; left -= min(left, 7)) {
      rest <<= min(left, 7);
      quotient = (quotient << min(left, 7)) + rest / divisor;
      rest %= divisor;
    }
    var sign = bitcast<u32>(x) & 0x80000000;
    if (toNearest && 2 * rest + (quotient & 1) > divisor) {
      rest = divisor - rest;
      quotient++;
      sign ^= 0x80000000;
    }
    let shift = min(countLeadingZeros(rest) - 8, exponent);
    return vec2(sign | select((rest << shift) + ((exponent - shift) << 23), 0, rest == 0), quotient & 127);
  }`,
  fmod: `(x: f32, y: f32) -> f32 { return fromBits(longDivide(x, y, false).x); }`,
  remquoQuotient: `(x: f32, y: f32) -> i32 {
    let quotient = i32(longDivide(x, y, true).y);
    return select(quotient, -quotient, (bitcast<i32>(x) ^ bitcast<i32>(y)) < 0);
  }`,
  // The floor of the exact quotient: 1 by 0.1f gives 9, though their rounded quotient is 10.
  floorDivide: `(x: f32, y: f32) -> f32 {
    let quotient = divideClosely(x, y);
    if (magnitude(quotient) >= 0x4b800000) { return quotient; }
    let rest = fmod(x, y);
    return round(divideClosely(x - rest, y)) - f32(rest != 0 && (rest < 0) != (y < 0));
  }`,
  roundToHalf: `(x: f32) -> f32 {
    let bits = magnitude(x);
    if (bits > 0x7f800000) { return x; }
    if (bits < 0x38800000) { return withSignOf(round(x * 0x1p24) * 0x1p-24, x); }
    let rounded = (bits + 0xfff + ((bits >> 13) & 1)) & 0xffffe000;
    return withSignOf(fromBits(select(rounded, 0x7f800000, rounded > 0x477fe000)), x);
  }`,
  // `pack2x16float` may round either way, and is undefined past the largest half. The magnitude stops at `largest`.
  halfBits: `(x: f32, largest: u32) -> u32 {
    let bits = magnitude(x);
    let normal = (bits - 0x38000000 + 0xfff + ((bits >> 13) & 1)) >> 13;
    let rounded = select(min(normal, largest), u32(round(abs(x) * 0x1p24)), bits < 0x38800000);
    return select(rounded | ((bitcast<u32>(x) >> 16) & 0x8000), 0x7e00, bits > 0x7f800000);
  }`,
  widenHalves: `(words: vec2u) -> vec4f { return vec4(unpack2x16float(words.x), unpack2x16float(words.y)); }`,
  dotOfBytes: `(a: u32, b: u32) -> i32 {
    let shifts = vec4u(24, 16, 8, 0);
    return dot(bitcast<vec4i>(vec4(a) << shifts) >> vec4(24), bitcast<vec4i>(vec4(b) << shifts) >> vec4(24));
  }`,
  toI32: `(x: f32) -> i32 { return select(select(i32(x), 0x7fffffff, x >= 0x1p31), 0, isNaN(x)); }`,
  toU32: `(x: f32) -> u32 { return select(select(u32(x), 0xffffffff, x >= 0x1p32), 0, isNaN(x)); }`,
  power: `(x: f32, y: f32) -> f32 {
    if (y == 0) { return 1; }
    let isFraction = y != floor(y) && x < 0 && magnitude(x) != 0x7f800000;
    if (isFraction || isNaN(x) || isNaN(y)) { return fromBits(0x7fc00000); }
    var result = pow(abs(x), y);
    if (x == 0 || magnitude(x) == 0x7f800000) { result = select(0, fromBits(0x7f800000), (x == 0) == (y < 0)); }
    return select(result, withSignOf(result, x), fract(y * 0.5) == 0.5);
  }`,
  // Truncates and saturates, as the conversion of a float64 power does.
  integerPower: `(x: i32, y: i32) -> i32 {
    let isOdd = (y & 1) == 1;
    if (x == 1 || x == -1) { return select(1, x, isOdd); }
    if (y < 0) { return select(0, 0x7fffffff, x == 0); }
    var result = 1u;
    for (var factors = 0; factors < min(y, 32); factors++) {
      if (x != 0 && result > 0x7fffffff / u32(abs(x))) { return select(0x7fffffff, -0x80000000, x < 0 && isOdd); }
      result *= u32(abs(x));
    }
    return select(i32(result), -i32(result), x < 0 && isOdd);
  }`,
  angleOf: `(y: f32, x: f32) -> f32 {
    if (y == 0 && !isNaN(x)) { return withSignOf(select(0, 3.14159265, bitcast<i32>(x) < 0), y); }
    return select(atan2(y, x), withSignOf(1.57079633, y), x == 0 && !isNaN(y));
  }`,
  expm1: `(x: f32) -> f32 {
    let series = x * (1 + x * (0.5 + x * (1 / 6.0 + x * (1 / 24.0 + x * (1 / 120.0 + x * (1 / 720.0))))));
    return select(exp(x) - 1, series, abs(x) < 0.25);
  }`,
  log1p: `(x: f32) -> f32 {
    let s = x / (2 + x);
    let t = s * s;
    return select(log(1 + x), 2 * s * (1 + t * (1 / 3.0 + t * (0.2 + t * (1 / 7.0)))), abs(x) < 0.25);
  }`,
  // A positive, finite angle as what is left of it, within π / 4, and a number of right angles. As in Payne and Hanek's
  // method, the exponent picks the bits of 1 / 2π that give the part of a revolution.
  rightAngles: `(bits: u32) -> vec2f {
    if (bits <= 0x3f490fdb) { return vec2(fromBits(bits), 0); }
    var digits = array<u32, 8>(0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea);
    let place = (bits >> 23) - 118;
    let words = vec4(digits[place / 32], digits[place / 32 + 1], digits[place / 32 + 2], digits[place / 32 + 3]);
    let window = (words.xyz << vec3(place % 32)) | ((words.yzw >> vec3(1)) >> vec3(31 - place % 32));
    let mantissa = (bits & 0x7fffff) | 0x800000;
    let lower = bitcast<i32>(mantissa * window.y);
    // The upper word of that product, from halves and rounded to go with a signed lower word.
    let a = vec2(mantissa >> 16, mantissa & 0xffff);
    let b = vec2(window.y >> 16, window.y & 0xffff);
    let middle = a.x * b.y + ((a.y * b.x) & 0xffff) + ((a.y * b.y) >> 16) + 0x8000;
    let upper = mantissa * window.x + a.x * b.x + ((a.y * b.x) >> 16) + (middle >> 16);
    let count = (upper + 0x20000000) >> 30;
    let fraction = (f32(lower) + f32(mantissa) * f32(window.z) * 0x1p-32f) * 0x1p-32f;
    return vec2((f32(bitcast<i32>(upper - (count << 30))) + fraction) * ${(2 * Math.PI) / 2 ** 32}, f32(count));
  }`,
  // WGSL's own need only be right to 2^-11, and only between -π and π. These are Taylor series.
  sineAndCosine: `(x: f32) -> vec2f {
    if (magnitude(x) >= 0x7f800000) { return vec2(fromBits(0x7fc00000)); }
    let angle = rightAngles(magnitude(x));
    let t = angle.x * angle.x;
    let sine = angle.x * (1 - t * (1 / 6.0 - t * (1 / 120.0 - t * (1 / 5040.0 - t * (1 / 362880.0)))));
    let cosine = 1 - t * (0.5 - t * (1 / 24.0 - t * (1 / 720.0 - t * (1 / 40320.0))));
    let turned = select(vec2(sine, cosine), vec2(cosine, -sine), angle.y == 1 || angle.y == 3);
    let both = select(turned, -turned, angle.y >= 2);
    return vec2(select(both.x, -both.x, bitcast<i32>(x) < 0), both.y);
  }`,
  tangent: `(x: f32) -> f32 { let both = sineAndCosine(x); return both.x / both.y; }`,
  // The built-in one is NaN for large arguments on some hardware.
  safeTanh: `(x: f32) -> f32 { let t = expm1(-2 * abs(x)); return withSignOf(t / (t + 2), x); }`,
  // Abramowitz and Stegun's 7.1.26, and the Taylor series where that has no relative accuracy.
  erf: `(x: f32) -> f32 {
    let s = x * x;
    let t = 1 / (1 + 0.3275911 * abs(x));
    let tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let series = 1.12837917 * x * (1 - s * (1 / 3.0 - s * (0.1 - s * (1 / 42.0 - s * (1 / 216.0)))));
    return select(withSignOf(1 - tail * exp(-s), x), series, s < 0.16);
  }`,
};

const CALL = new RegExp(`\\b(?:${Object.keys(functions).join('|')})(?=\\()`, 'g');

/** The library's functions that `code` calls, directly or not. */
export function libraryFor(code: string): string {
  const names = new Set(code.match(CALL));
  for (const name of names) for (const callee of functions[name].match(CALL) ?? []) names.add(callee);
  return [...names].map((name) => `fn ${name}${functions[name]}`).join('\n');
}
