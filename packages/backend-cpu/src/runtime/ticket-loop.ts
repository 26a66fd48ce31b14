// `RunTask`, as a WebAssembly module. In that form the caller's thread and the workers share one copy: a function's
// text would not survive bundlers, and a page's policy may forbid making a function from text.
// It calls kernels through one import, so they may be anything that JavaScript can call.

import type { KernelFunction } from '../vector/target.ts';
import {
  append,
  type Code,
  counted,
  MAX_PAGES,
  name,
  section,
  signed,
  unsigned,
  valueTypes,
} from '../wasm/encoding.ts';
import { END, UNREACHABLE } from '../wasm/output.ts';
import type { Heap } from './heap.ts';
import { DONE, ENDED, LONGEST_SHORT_PHASE, PLACE_BITS, RAN, type RunTask, SLEEPERS, TICKET } from './protocol.ts';

const WORD_ALIGNMENT = 2;
const DROP = 0x1a;
const ALL_SLEEPERS = -1;

const literal = (value: number): Code => [0x41, signed(value)];
const local = (index: number): Code => [0x20, index];
const set = (variable: Code, value: Code): Code => [value, 0x21, (variable as readonly Code[])[1]];
const add = (a: Code, b: Code): Code => [a, b, 0x6a];
const sub = (a: Code, b: Code): Code => [a, b, 0x6b];
const mul = (a: Code, b: Code): Code => [a, b, 0x6c];
const remainder = (a: Code, b: Code): Code => [a, b, 0x70];
const both = (a: Code, b: Code): Code => [a, b, 0x71];
const shiftRight = (a: Code, bits: number): Code => [a, literal(bits), 0x76];
const equal = (a: Code, b: Code): Code => [a, b, 0x46];
const isBelow = (a: Code, b: Code): Code => [a, b, 0x49];
const isAtLeast = (a: Code, b: Code): Code => [a, b, 0x4f];
const when = (condition: Code, ...body: Code[]): Code => [condition, 0x04, 0x40, body, END];
const doWhile = (body: Code[], condition: Code): Code => [0x03, 0x40, body, condition, 0x0d, 0, END];
const give = (value: Code): Code => [value, 0x0f];
const callKernel = (...args: Code[]): Code => [args, 0x10, 0];
const afterWords = (address: Code, words: Code): Code => add(address, [words, literal(2), 0x74]);
const wordAt = (address: Code, index: number): Code => [address, 0x28, WORD_ALIGNMENT, 4 * index];

/** What the loop does with the words of `protocol.ts`. */
interface Counters {
  load(word: number): Code;
  /** Moves the ticket on, and gives whether it was still this one. */
  take(ticket: Code): Code;
  /** Sets a word to 1, and gives what it was. */
  claim(address: Code): Code;
  countDone: Code;
}

const atomic = (opcode: number, word: number, ...args: Code[]): Code => [
  [literal(4 * word), args],
  [0xfe, opcode, WORD_ALIGNMENT, 0],
];

function sharedCounters(): Counters {
  const [NOTIFY, LOAD, ADD, EXCHANGE, COMPARE_EXCHANGE] = [0x00, 0x10, 0x1e, 0x41, 0x48];
  return {
    load: (word) => atomic(LOAD, word),
    take: (ticket) => equal(atomic(COMPARE_EXCHANGE, TICKET, ticket, add(ticket, literal(1))), ticket),
    claim: (address) => [address, literal(1), 0xfe, EXCHANGE, WORD_ALIGNMENT, 0],
    countDone: [
      [atomic(ADD, DONE, literal(1)), DROP],
      when(atomic(LOAD, SLEEPERS), atomic(NOTIFY, DONE, literal(ALL_SLEEPERS)), DROP),
    ],
  };
}

/** Without shared memory there is one thread, which claims nothing, and an engine need not know atomic instructions. */
function plainCounters(): Counters {
  const load = (word: number): Code => wordAt(literal(4 * word), 0);
  const increment = (word: number): Code => [literal(4 * word), add(load(word), literal(1)), 0x36, WORD_ALIGNMENT, 0];
  return { load, take: () => [increment(TICKET), literal(1)], claim: () => UNREACHABLE, countDone: increment(DONE) };
}

const PARAMETERS = 10;
const LOCALS = 8;

function bodyOf(counters: Counters): Code {
  const variables = Array.from({ length: PARAMETERS + LOCALS }, (_, index) => local(index));
  const [job, first, end, firstTicket, arena, claims, place, scratch, awaited, spins] = variables;
  const [ticket, done, taken, task, call, phase, length, step] = variables.slice(PARAMETERS);
  const entryOf = (task: Code): Code => afterWords(job, add(task, task));
  const isShort = isAtLeast(literal(LONGEST_SHORT_PHASE), length);
  const measurePhase = doWhile(
    [set(length, add(length, literal(1)))],
    both(isShort, equal(wordAt(entryOf(add(phase, length)), 0), phase)),
  );
  // There are no more tickets for a phase than it has tasks, so one is free.
  const claimTask = [
    set(step, shiftRight(mul(length, place), PLACE_BITS)),
    doWhile(
      [set(task, add(phase, remainder(step, length))), set(step, add(step, literal(1)))],
      counters.claim(afterWords(claims, task)),
    ),
  ];
  const chooseTask = when(claims, set(length, literal(0)), measurePhase, when(isShort, claimTask));
  const entry = entryOf(task);
  const record = afterWords(call, literal(2));
  const hasCall = isBelow(call, afterWords(job, wordAt(entry, 3)));
  const runCall = [callKernel(wordAt(call, 0), record, arena, scratch), set(call, afterWords(record, wordAt(call, 1)))];
  const runCalls = [set(call, afterWords(job, wordAt(entry, 1))), when(hasCall, doWhile(runCall, hasCall))];
  const lookOnce = [
    set(ticket, counters.load(TICKET)),
    set(done, counters.load(DONE)),
    set(taken, sub(ticket, firstTicket)),
    when(isAtLeast(taken, sub(end, first)), when(isAtLeast(done, awaited), give(literal(ENDED)))),
    when(
      isBelow(taken, sub(end, first)),
      set(task, add(first, taken)),
      set(phase, wordAt(entry, 0)),
      when(
        isAtLeast(done, phase),
        when(counters.take(ticket), chooseTask, runCalls, counters.countDone, give(literal(RAN))),
      ),
    ),
    set(spins, sub(spins, literal(1))),
  ];
  return [counted([[LOCALS, valueTypes.i32]]), doWhile(lookOnce, spins), done, END];
}

export function compileTicketLoop({ shared }: Heap): WebAssembly.Module {
  const integers = (count: number): Code => counted(new Array(count).fill(valueTypes.i32));
  const signature = (parameters: number, results: number): Code => [0x60, integers(parameters), integers(results)];
  const memory = [name('heap'), name('memory'), 2, shared ? 3 : 1, 0, unsigned(MAX_PAGES)];
  const module = [
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    section(1, [signature(4, 0), signature(PARAMETERS, 1)]),
    section(2, [memory, [name('kernels'), name('call'), 0, 0]]),
    section(3, [1]),
    section(7, [[name('runTask'), 0, 1]]),
    section(10, [counted(append([], bodyOf(shared ? sharedCounters() : plainCounters())))]),
  ];
  return new WebAssembly.Module(new Uint8Array(append([], module)));
}

/** The list of kernels may grow later. */
export function bindTicketLoop(
  module: WebAssembly.Module,
  { memory }: Heap,
  kernels: readonly KernelFunction[],
): RunTask {
  const call = (index: number, record: number, arena: number, scratch: number): void =>
    kernels[index](record, arena, scratch);
  return new WebAssembly.Instance(module, { heap: { memory }, kernels: { call } }).exports.runTask as RunTask;
}
