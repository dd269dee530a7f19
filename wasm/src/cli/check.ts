// --check, on the files that were written.
import fs from 'node:fs';
import path from 'node:path';

import { check } from '../check/node.js';
import type { CheckResult, OutputCheck } from '../check/types.js';
import { cannotRead } from '../node/errors.js';
import type { Report } from '../types.js';
import type { Command } from './flags.js';

const VERDICTS = { agrees: 'agrees', differs: 'differs', unchecked: 'could not be checked' };

function open(file: string): Promise<Blob> {
  try {
    return fs.openAsBlob(file);
  } catch (error) {
    throw cannotRead(file, error);
  }
}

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
  const { source, output, options, check: { inputs, sizes } = { inputs: {}, sizes: {} } } = command;
  const model = await open(output);
  const externalData =
    report.after.bytes > model.size
      ? { name: `${path.basename(output)}.data`, data: await open(`${output}.data`) }
      : undefined;
  const values = await Promise.all(
    Object.entries(inputs).map(async ([name, file]) => [name, await open(file)] as const),
  );
  return check(
    source,
    { model, externalData, report },
    { ...options, sizes: { ...sizes, ...options.sizes }, values: Object.fromEntries(values) },
  );
}
