// A target of any width that interprets the vector IR. It is stricter than a compiler: addresses do not wrap, lanes that
// a load leaves out are poisoned, and it throws for a variable out of scope, an empty `for` or a division by zero.
import { fromHalf, toHalf } from '@tensel/formats';
import { fitters, indicesTo, scalarFunction } from '@tensel/ops/internal';
import { REGION_TABLE_OFFSET, SCRATCH_REGION } from '../src/kernels/address.ts';
import { isVector } from '../src/vector/code.ts';
import { ELEMENT_BYTES } from '../src/vector/memory.ts';

const ACCESSORS = {
  i8: 'Int8',
  u8: 'Uint8',
  i16: 'Int16',
  u16: 'Uint16',
  i32: 'Int32',
  i64: 'BigInt64',
  f32: 'Float32',
  f64: 'Float64',
};
const POISON = { f32x: NaN, i32x: 0x5a5a5a5a };
const LANE_TYPES = { f32x: 'f32', i32x: 'i32', mask: 'bool' };

const bits = new DataView(new ArrayBuffer(8));
const reinterpret = (from, to) => (value) => {
  bits[`set${from}`](0, value);
  return bits[`get${to}`](0);
};
const dot = (parts, first, second) => (a, b, sum) =>
  indicesTo(parts).reduce((total, part) => (total + first(a, part) * second(b, part)) | 0, sum);
const signedPart = (width) => (lane, part) => (lane << (32 - width * (part + 1))) >> (32 - width);

/** By the type of a lane, where no instruction of expressions gives the meaning. */
const OWN_MEANINGS = {
  'bool.and': (a, b) => a && b,
  'bool.or': (a, b) => a || b,
  'bool.not': (a) => !a,
  'address.add': (address, bytes) => address + bytes,
  'i32.fromBool': Number,
  'i32.fromMask': Number,
  'i32.fromBits': reinterpret('Float32', 'Int32'),
  'i32.toHalf': (value) => toHalf(value),
  'i32.dotPairs': dot(2, signedPart(16), signedPart(16)),
  'i32.subPairs': (a, b) => ((a - b) & 0xffff) | (((a >> 16) - (b >> 16)) << 16),
  'i32.dotQuads': dot(4, (lane, part) => (lane >>> (8 * part)) & 0xff, signedPart(8)),
  'i64.fromBits': reinterpret('Float64', 'BigInt64'),
  'f32.fromBits': reinterpret('Int32', 'Float32'),
  'f32.fromHalf': fromHalf,
  'f32.fma': (a, b, c) => Math.fround(a * b + c),
  'f64.fromBits': reinterpret('BigInt64', 'Float64'),
  'f64.copySign': (a, b) => (reinterpret('Float64', 'BigInt64')(b) < 0n ? -Math.abs(a) : Math.abs(a)),
};

/** What an operation does to one lane. */
function meaningOf(operation, resultType) {
  const [family, name] = operation.split('.');
  const type = family === 'math' ? 'f64' : (LANE_TYPES[family] ?? family);
  if (OWN_MEANINGS[`${type}.${name}`]) return OWN_MEANINGS[`${type}.${name}`];
  if (name === 'notEqual') return (a, b) => a !== b;
  const isUnsigned = name.endsWith('U');
  const seen = (each) => (isUnsigned ? each.replace('i', 'u') : each);
  const isConversion = name.startsWith('from');
  const from = seen(isConversion ? name.slice(4, 7).toLowerCase() : type);
  const isTest = resultType === 'bool' || resultType === 'mask';
  const compute = scalarFunction(isConversion ? 'convert' : name.replace(/U$/, ''), from, isTest ? 'i32' : seen(type));
  const [fitArgument, fitResult] = [fitters[from], isTest ? Boolean : fitters[type]];
  const needsDivisor = type[0] === 'i' && /^(div|rem)/.test(name);
  return (a, b = a) => {
    if (needsDivisor && Number(b) === 0) throw new Error('a division by zero');
    return fitResult(compute(...[a, b, b].map(fitArgument)));
  };
}

function interpreted(kernel, lanes, memory) {
  const values = [];
  const allLanes = indicesTo(lanes);
  let heap: DataView;

  function call({ operation, type, args }) {
    const [a, b, c] = args.map(term);
    const [family, name] = operation.split('.');
    if (operation === 'lane') return () => a()[b()];
    if (operation === 'withLane') return () => a().with(b(), c());
    if (operation === 'permute') return () => args.slice(1).map(({ value }) => a()[value]);
    if (name === 'splat') return () => Array(lanes).fill(a());
    if (name === 'firstLanes') return () => allLanes.map((lane) => lane < a());
    if (name?.startsWith('zip')) {
      const first = name === 'zipLow' ? 0 : lanes / 2;
      return () => {
        const pair = [a(), b()];
        return allLanes.map((lane) => pair[lane % 2][first + (lane >> 1)]);
      };
    }
    if (name?.startsWith('reduce')) {
      const combine = meaningOf(`${family}.${name.slice(6).toLowerCase()}`, type);
      const halve = (list) => list.slice(0, list.length / 2).map((low, at) => combine(low, list[at + list.length / 2]));
      const reduce = (list) => (list.length === 1 ? list[0] : reduce(halve(list)));
      return () => reduce(a());
    }
    const meaning = operation === 'select' ? (test, yes, no) => (test ? yes : no) : meaningOf(operation, type);
    if (!(type in LANE_TYPES)) return () => meaning(a(), b?.(), c?.());
    return () => {
      const [x, y, z] = [a(), b?.(), c?.()];
      return x.map((first, lane) => meaning(first, Array.isArray(y) ? y[lane] : y, z?.[lane]));
    };
  }

  /** Gives the address of each lane, or undefined for one that is masked. */
  function places({ element, address, offset, mask }, count) {
    const [start, active] = [term(address), mask && term(mask)];
    return () => {
      const [first, isActive] = [start(), active?.()];
      if (first < 0) throw new Error('an access through an address outside the heap');
      const placeOf = (lane) =>
        isActive?.[lane] === false ? undefined : first + offset + lane * ELEMENT_BYTES[element];
      return allLanes.slice(0, count).map(placeOf);
    };
  }

  function term(node) {
    const { kind, type } = node;
    if (kind === 'call') return call(node);
    if (kind === 'constant') {
      const value = isVector(type) ? Array(lanes).fill(node.value) : node.value;
      return () => value;
    }
    if (kind === 'load') {
      const [element, isPair] = node.element.split('x');
      const [find, getter] = [places(node, isVector(type) ? lanes : 1), `get${ACCESSORS[element]}`];
      const get = (place) => heap[getter](place, true);
      const getLane = isPair ? (place) => (get(place) & 0xffff) | (get(place + 1) << 16) : get;
      const read = () => find().map((place) => (place === undefined ? POISON[type] : getLane(place)));
      return isVector(type) ? read : () => read()[0];
    }
    return () => {
      if (values[node.id] === undefined) throw new Error(`variable ${node.id} of ${kernel.name} is out of scope`);
      return values[node.id];
    };
  }

  function statement(node) {
    if (node.kind === 'if') {
      const [condition, whenTrue, whenFalse] = [term(node.condition), block(node.whenTrue), block(node.whenFalse)];
      return () => (condition() ? whenTrue() : whenFalse());
    }
    if (node.kind === 'doWhile') {
      const iteration = block(node.body, term(node.condition));
      return () => {
        while (iteration());
      };
    }
    if (node.kind === 'for') {
      const [start, end, body, { id }] = [term(node.start), term(node.end), block(node.body), node.index];
      return () => {
        if (start() >>> 0 >= end() >>> 0) throw new Error(`a for of ${kernel.name} is empty`);
        for (values[id] = start(); values[id] < end(); values[id] += node.step) body();
        values[id] = undefined;
      };
    }
    const value = term(node.value);
    if (node.kind === 'store') {
      const [find, setter] = [places(node, isVector(node.value.type) ? lanes : 1), `set${ACCESSORS[node.element]}`];
      return () => {
        const items = [value()].flat();
        for (const [lane, place] of find().entries()) if (place !== undefined) heap[setter](place, items[lane], true);
      };
    }
    return () => {
      values[node.variable.id] = value();
    };
  }

  function block(nodes, result?) {
    const statements = nodes.map(statement);
    const own = nodes.filter(({ kind }) => kind === 'let' || kind === 'pin').map(({ variable }) => variable.id);
    return () => {
      for (const run of statements) run();
      const value = result?.();
      for (const id of own) values[id] = undefined;
      return value;
    };
  }

  const body = block(kernel.body);
  return (record, arena, scratch) => {
    heap = new DataView(memory.buffer);
    let words = 0;
    const nextWord = () => heap.getUint32(record + 4 * words++, true);
    const baseOf = (region) =>
      region === SCRATCH_REGION ? scratch : heap.getUint32(arena + REGION_TABLE_OFFSET + 4 * region, true);
    for (const { id, type } of kernel.parameters)
      values[id] = type === 'i32' ? nextWord() | 0 : baseOf(nextWord()) + nextWord();
    body();
  };
}

/** Its tiles differ from WebAssembly's too. */
export function interpreterTarget(lanes, { halves = true } = {}) {
  return {
    name: `an interpreter of ${lanes} lanes`,
    lanes,
    registers: 32,
    supports: { fma: true, dotQuads: true, halves },
    productTile: { rows: 6, columns: lanes === 16 ? 32 : 24, ownKernelCycles: 300, rowOrder: indicesTo },
    depthwiseTile: { narrow: 3, wide: 8 },
    createModule() {
      const kernels = [];
      return {
        add: (kernel) => kernels.push(kernel),
        compile: async ({ memory }) => ({ functions: kernels.map((kernel) => interpreted(kernel, lanes, memory)) }),
      };
    },
  };
}
