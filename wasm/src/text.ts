// Reports as plain text.
import type { LogEntry, Report, Taken, TensorInfo } from './types.js';

const MOST_FILES_SHOWN = 4;

/** Escapes what would drive a terminal, break a line or reorder it. Names come from the model, and may hold anything. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (letter) => {
    return `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

export function formatBytes(bytes: number): string {
  const units = ['bytes', 'kB', 'MB', 'GB', 'TB'];
  let unit = 0;
  while (bytes >= 999.5 * 1000 ** unit && unit < units.length - 1) unit++;
  const size = bytes / 1000 ** unit;
  return `${size.toFixed(unit > 0 && size < 9.95 ? 1 : 0)} ${units[unit]}`;
}

export function describeTensor({ name, type, shape }: TensorInfo): string {
  return `${name}  ${type}${shape ? `[${shape.join(', ')}]` : ', of any rank'}`;
}

export function describeEnds({ inputs, outputs }: { inputs: TensorInfo[]; outputs: TensorInfo[] }): string[] {
  return [
    ...inputs.map((input) => `  input   ${describeTensor(input)}`),
    ...outputs.map((output) => `  output  ${describeTensor(output)}`),
  ];
}

export function describeTaken(taken: Taken | undefined): string[] {
  if (!taken) return [];
  const { files, step, version } = taken;
  const shown =
    files.length > MOST_FILES_SHOWN + 1
      ? [...files.slice(0, MOST_FILES_SHOWN), `${files.length - MOST_FILES_SHOWN} more`]
      : files;
  const which = [...(version === null ? [] : [`version ${version}`]), ...(step === null ? [] : [`step ${step}`])];
  return [`  from    ${shown.join(', ')}${which.length > 0 ? ` (${which.join(', ')})` : ''}`];
}

export function describeOps(ops: Record<string, number>): string {
  return Object.entries(ops)
    .sort((a, b) => b[1] - a[1])
    .map(([op, count]) => `${count} ${op}`)
    .join(', ');
}

function groupedEntries(entries: LogEntry[]): string[] {
  const groups = new Map<string, string[]>();
  for (const { title, kind, message } of entries) {
    const heading = kind === 'applied' ? title : `${kind === 'warning' ? 'Warning' : 'Declined'}: ${title}`;
    if (!groups.has(heading)) groups.set(heading, []);
    groups.get(heading)!.push(`  ${message}`);
  }
  return [...groups].flatMap(([heading, lines]) => ['', `${heading} (${lines.length})`].concat(lines));
}

/** The report for people to read: the ends, the ops before and after, the warnings, and the rewrites by kind. */
export function reportToText(report: Report): string {
  const { before, after } = report;
  const lines = [
    `pb2onnx ${report.version}: ${report.format}${report.signature ? ` (${report.signature})` : ''} to ONNX opset ${report.opset}`,
    ...describeTaken(report.taken),
    ...describeEnds(report),
    ...report.state.map(({ variable, input, output }) => `  state   ${variable}: feed ${output} back to ${input}`),
    ...(report.target ? [`  target  ${report.target}`] : []),
    ...(report.otherTargets ?? []).map(
      ({ title, runs, reasons }) => `  ${runs ? `It should run on ${title} too.` : reasons.join(' ')}`,
    ),
    '',
    `Before: ${before.nodes} nodes, ${formatBytes(before.bytes)}`,
    `  ${describeOps(before.ops)}`,
    `After: ${after.nodes} nodes, ${formatBytes(after.bytes)}`,
    `  ${describeOps(after.ops)}`,
  ].concat(groupedEntries(report.warnings), groupedEntries(report.rewrites));
  return `${lines.map(printable).join('\n')}\n`;
}
