// --check, on the files that were written.
import { check } from '../check/node.js';
import type { CheckResult, OutputCheck } from '../check/types.js';
import { refusal } from '../errors.js';
import { openBlob } from '../node/disk.js';
import type { Report } from '../types.js';
import type { Command } from './flags.js';

const VERDICTS = { agrees: 'agrees', differs: 'differs', unchecked: 'could not be checked' };

function describeOutput({ name, verdict, reason, detail, absolute, relative }: OutputCheck): string {
  const figures =
    absolute === undefined
      ? ''
      : `; largest difference ${absolute.toPrecision(2)}, relative ${relative!.toPrecision(2)}`;
  const words = verdict === 'differs' && detail ? `: ${detail}` : '';
  return `  ${name}: ${VERDICTS[verdict]}${reason ? ` (${reason}${words})` : ''}${figures}`;
}

export function describeCheck({ verdict, summary, outputs, runs }: CheckResult): string[] {
  const describeRun = ({ shapes, milliseconds }: CheckResult['runs'][number]): string => {
    const inputs = Object.entries(shapes).map(([name, shape]) => `${name} [${shape.join()}]`);
    return `  ONNX Runtime Web took ${milliseconds.toFixed(1)} ms on ${inputs.join(', ') || 'no inputs'}`;
  };
  return [`check: ${VERDICTS[verdict]}. ${summary}`, ...outputs.map(describeOutput), ...runs.map(describeRun)];
}

export async function checkWritten(command: Command, report: Report): Promise<CheckResult> {
  const { source, options, check: { inputs, sizes } = { inputs: {}, sizes: {} } } = command;
  const known = new Set(report.inputs.flatMap(({ shape }) => shape?.filter((size) => typeof size === 'string') ?? []));
  const unknown = Object.keys(sizes).find((name) => !known.has(name));
  if (unknown !== undefined) {
    const hint = known.size > 0 ? `It has ${[...known].join(', ')}.` : 'All its sizes are fixed.';
    throw refusal('invalid-option', `The model has no unknown size named ${unknown}.`, hint);
  }
  const values = await Promise.all(
    Object.entries(inputs).map(async ([name, file]) => [name, await openBlob(file)] as const),
  );
  return check(source, { report }, { sizes: { ...sizes, ...options.sizes }, values: Object.fromEntries(values) });
}
