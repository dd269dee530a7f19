// How far two results are apart.
import type { Standard } from './references/reference.js';
import type { OutputCheck, Values } from './types.js';

const MOST_POINTS = 200;
/** Beside the relative tolerance, this share of it counts of the tensor's largest value, for sums that cancel. */
const SHARE_OF_SCALE = 0.1;

export interface Difference {
  /** The largest difference, in tolerances; above 1 they differ. */
  excess: number;
  absolute: number;
  relative: number;
  /** The largest difference of floats as a share of the largest value; of others, the share that differ. */
  share: number;
  mismatch?: string;
  points: [number, number][];
}

export function difference(expected: Values, actual: Values, standard: Standard): Difference {
  const { tolerance = 0, slack = 0, outliers = 0 } = standard;
  const found: Difference = { excess: 0, absolute: 0, relative: 0, share: 0, points: [] };
  if (expected.shape.join() !== actual.shape.join()) {
    return {
      ...found,
      excess: Infinity,
      mismatch: `its shape is [${actual.shape.join()}] and not [${expected.shape.join()}]`,
    };
  }
  const count = expected.data.length;
  let scale = 0;
  for (let i = 0; i < count; i++) {
    const value = Math.abs(expected.data[i] as number);
    if (Number.isFinite(value) && value > scale) scale = value;
  }
  const floor = SHARE_OF_SCALE * scale + 1e-4;
  let worst: [number, number] | undefined;
  let beyond = 0;
  for (let i = 0, step = Math.ceil(count / MOST_POINTS); i < count; i++) {
    const [want, got] = [expected.data[i]!, actual.data[i]!];
    if (typeof want === 'string' || typeof got === 'string' || !Number.isFinite(want) || !Number.isFinite(got)) {
      if (Object.is(want, got)) continue;
      found.excess = Infinity;
      found.mismatch ??= `element ${i} is ${got} and not ${want}`;
      continue;
    }
    if (i % step === 0) found.points.push([want, got]);
    const gap = Math.abs(want - got);
    if (gap === 0) continue;
    if (gap > found.absolute) [found.absolute, worst] = [gap, [want, got]];
    found.relative = Math.max(found.relative, gap / Math.max(Math.abs(want), Math.abs(got)));
    const excess = gap / (tolerance * (Math.abs(want) + floor) + slack);
    found.excess = Math.max(found.excess, excess);
    if (excess > 1) beyond++;
  }
  if (!found.mismatch && beyond <= outliers * count) found.excess = Math.min(found.excess, 1);
  if (found.absolute) found.share = tolerance ? found.absolute / (scale || 1) : beyond / count;
  if (worst) found.points.push(worst);
  return found;
}

/** Why equal results would still prove nothing. */
export function emptiness(runs: Values[]): string | undefined {
  const seen = new Set<number | string>();
  for (const { data } of runs) {
    for (let i = 0; i < data.length; i++) {
      const value = data[i]!;
      if (typeof value === 'string' || Number.isFinite(value)) seen.add(value);
      if (seen.size > 1) return undefined;
    }
  }
  // A lone value has nothing to vary from. Only 0 is what a dead model would give too.
  if (runs.length === 1 && runs[0]!.data.length === 1 && seen.size && !seen.has(0)) return undefined;
  if (runs.every(({ data }) => data.length === 0)) return 'it is empty on both sides, which proves nothing';
  return `it is ${seen.size ? 'one constant value' : 'not finite'} on both sides, which proves nothing`;
}

export function compareOutput(name: string, expected: Values[], actual: Values[], standard: Standard): OutputCheck {
  const found = expected.map((values, run) => difference(values, actual[run]!, standard));
  const figures = {
    name,
    absolute: Math.max(...found.map(({ absolute }) => absolute)),
    relative: Math.max(...found.map(({ relative }) => relative)),
    points: found.flatMap(({ points }) => points),
  };
  const wrong = found.find(({ excess }) => excess > 1);
  if (wrong)
    return {
      ...figures,
      verdict: 'differs',
      reason: wrong.mismatch ?? 'its values are further apart than rounding explains',
    };
  const reason = emptiness(expected);
  return reason ? { ...figures, verdict: 'unchecked', reason } : { ...figures, verdict: 'agrees' };
}

/** Integers that float32 would round. TensorFlow.js passes some through that type, and has none past 32 bits. */
export const holdsWideIntegers = ({ data }: Values): boolean =>
  Array.from<number | string>(data).some((value) => typeof value === 'number' && Math.abs(value) >= 2 ** 24);

export const holdsNonFinite = ({ data }: Values): boolean =>
  Array.from<number | string>(data).some((value) => typeof value === 'number' && !Number.isFinite(value));
