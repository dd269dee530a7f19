import type { Report } from '../types.js';

/** What `--weights` did, in a line. */
export function describeWeights({ weights }: Report): string[] {
  if (!weights) return [];
  if (weights.length === 0) return ['  weights none is a float32 weight of a layer, and large enough to matter'];
  const counts = ['int8', 'float16', 'float32'].flatMap((type) => {
    const count = weights.filter(({ storedAs }) => storedAs === type).length;
    return count > 0 ? `${count} as ${type}` : [];
  });
  const share = weights.reduce((most, weight) => Math.max(most, weight.largestError / weight.largestValue || 0), 0);
  return [
    `  weights ${counts.join(', ')}; the largest error is ${(100 * share).toPrecision(2)}% of its tensor's largest`,
  ];
}
