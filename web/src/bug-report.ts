// What a maintainer needs to know of a refused model. It holds names, ops, shapes and versions, and no weights.
import { ConversionError, inspect, version } from 'pb2onnx';
import type { Problem, TensorInfo } from 'pb2onnx';
import { commandLine } from './command-line.js';
import { formatShape } from './format.js';
import type { Job } from './job.js';
import { isAddress } from './models.js';

const section = (title: string, lines: string[]): string[] =>
  lines.length ? ['', `${title}:`, ...lines.map((line) => `- ${line}`)] : [];

const endLine = ({ name, type, shape }: TensorInfo): string => `${name}: ${type}, ${formatShape(shape)}`;

export async function bugReport({ source, settings }: Job, problems: readonly Problem[]): Promise<string> {
  // A file that cannot be read has no more to tell than its problems.
  const about = isAddress(source)
    ? undefined
    : await inspect(source, settings).catch((error: unknown) => {
        if (!(error instanceof ConversionError)) throw error;
      });
  const ops = Object.entries(about?.ops ?? {}).map(([op, count]) => `${op} × ${count}`);
  return [
    `pb2onnx ${version}`,
    `Browser: ${navigator.userAgent}`,
    `Format: ${about?.format ?? 'not recognised'}`,
    `Command: ${commandLine('MODEL', 'model.onnx', settings, 'pb2onnx')}`,
    ...section(
      'Problems',
      problems.map(({ code, message }) => `[${code}] ${message}`),
    ),
    ...section('Inputs', about?.inputs.map(endLine) ?? []),
    ...section('Outputs', about?.outputs.map(endLine) ?? []),
    ...section('Ops', ops),
  ].join('\n');
}
