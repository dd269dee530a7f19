import { refusal } from './errors.js';
import type { ConvertOptions, GivenValue } from './types.js';

// JSON has no NaN or infinity, so values reach the core as text.
function valueText(value: GivenValue, nested = false): string {
  if (typeof value === 'object' && value !== null)
    return `[${Array.from(value, (item) => valueText(item, true)).join()}]`;
  return nested && typeof value === 'string' ? JSON.stringify(value) : String(value);
}

/** The options that the core reads. It checks their names and types. */
export function optionsForCore(options: ConvertOptions): string {
  const set = options.set && Object.entries(options.set).map(([name, value]) => [name, valueText(value)] as const);
  const forCore = { ...options, set: set && Object.fromEntries(set) };
  delete forCore.onProgress;
  delete forCore.signal;
  delete forCore.output;
  return JSON.stringify(forCore, (name, value: unknown) => {
    if (typeof value === 'number' && !Number.isFinite(value)) {
      throw refusal('invalid-option', `The options hold ${value} where a whole number is needed.`);
    }
    return typeof value === 'bigint' ? Number(value) : value;
  });
}
