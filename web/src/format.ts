// Numbers and shapes as people read them.
import type { Size } from 'pb2onnx';

// Made once, and before a result is waiting: the first one loads the browser's locale data.
const COUNTS = new Intl.NumberFormat('en');
const AMOUNTS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const formatCount = (count: number): string => COUNTS.format(count);

export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

export function formatBytes(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${AMOUNTS.format(bytes / 1000 ** power)} ${units[power]}`;
}

export const formatDuration = (milliseconds: number): string =>
  milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;

export function formatShape(shape: readonly Size[] | null): string {
  if (!shape) return 'any shape';
  return shape.length ? shape.join(' × ') : 'scalar';
}

/** As the command names it, so that two models' downloads do not clash. */
export const stateFileName = (modelFile: string, name: string): string => `${modelFile}.${name}`;
