// What each report was made with, so that the check need not be told again.
import type { ConvertOptions, Report } from './types.js';

interface Origin {
  options: ConvertOptions;
  /** In Node: where the model and its external data were written. */
  written?: { model: string; externalData?: { name: string; path: string } };
}

const origins = new WeakMap<Report, Origin>();

export function remember(report: Report, given: ConvertOptions, written?: Origin['written']): Report {
  const options = { ...given };
  delete options.onProgress;
  delete options.signal;
  delete options.output;
  origins.set(report, { options, written });
  return report;
}

/** Undefined for a report that was stored or copied. */
export function originOf(report: Report): Origin | undefined {
  return origins.get(report);
}
