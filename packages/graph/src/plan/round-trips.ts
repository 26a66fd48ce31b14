import { argumentsOf, call, type Expression, rebuild } from '@tensel/ops/internal';

const isSmallInteger = (part: Expression | undefined): part is Expression & { value: number } =>
  part?.kind === 'literal' && Number.isInteger(part.value) && Math.abs(part.value as number) < 2 ** 16;

/** A level that is no longer stored need not become an integer on its way to the next float. */
export function withoutRoundTrips(root: Expression): Expression {
  return rebuild(root, (part) => {
    const [integer] = argumentsOf(part, 'convert');
    const [level] = argumentsOf(integer, 'convert');
    if (integer?.type !== 'i32' || level?.type !== part.type) return part;
    const [highest, raised] = argumentsOf(level, 'smaller');
    const [lowest, shifted] = argumentsOf(raised, 'larger');
    const [whole = shifted, zeroPoint] = argumentsOf(shifted, 'add');
    const isWhole = argumentsOf(whole, 'roundEven').length > 0 && (!zeroPoint || isSmallInteger(zeroPoint));
    if (!isWhole || !isSmallInteger(lowest) || !isSmallInteger(highest)) return part;
    // An integer has no negative zero.
    return lowest.value < 0 ? call('add', level, 0) : level;
  });
}
