// What the command line says. Every line passes through `printable`, since names come from the model.
import fs from 'node:fs';

import { locatedMessage } from '../errors.js';
import { describeEnds, describeOps, describeTaken, formatBytes, printable } from '../text.js';
import type { Inspection, Problem, Progress, Report, Stage } from '../types.js';
import { describeCut, describeSuggestions } from './next-steps.js';
import { describeWeights } from './weights.js';

export const STDOUT = 1;
export const STDERR = 2;

const PROGRESS_INTERVAL_MS = 100;
const STAGES: Record<Stage, string> = {
  download: 'Downloading',
  unpack: 'Unpacking',
  read: 'Reading',
  translate: 'Translating',
  rewrite: 'Rewriting',
  check: 'Checking',
  write: 'Writing',
};

// Straight to the descriptor: Node's streams take longer to load than a small model takes to convert.
export function write(descriptor: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length;) {
    try {
      done += fs.writeSync(descriptor, bytes, done);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'EPIPE') return; // the reader, such as `head`, has seen enough
      if (code !== 'EAGAIN') throw error;
    }
  }
}

export function print(descriptor: number, lines: string[]): void {
  write(descriptor, lines.map((line) => `${printable(line)}\n`).join(''));
}

/** One line of a terminal that is redrawn. Quick conversions show none. */
export class ProgressLine {
  private shownAt = performance.now();
  private isShown = false;

  update({ stage, done, total }: Progress): void {
    if (performance.now() - this.shownAt < PROGRESS_INTERVAL_MS) return;
    this.shownAt = performance.now();
    this.isShown = true;
    const bytes = done === 0 ? '' : ` ${formatBytes(done)}${total > 0 ? ` of ${formatBytes(total)}` : ''}`;
    write(STDERR, `\r\x1b[K${STAGES[stage]}${bytes}`);
  }

  clear(): void {
    if (this.isShown) write(STDERR, '\r\x1b[K');
    this.isShown = false;
  }
}

export function describeProblems(problems: Problem[], label = 'error'): string[] {
  const causes = problems.flatMap((problem) => [
    `${label}: ${locatedMessage(problem)}`,
    ...(problem.hint ? [`  ${problem.hint}`] : []),
    ...describeSuggestions(problem),
  ]);
  return [...causes, ...describeCut(problems)];
}

export function describeConversion(report: Report, written: string[]): string[] {
  const { before, after, opset } = report;
  const summary = `Wrote ${written.join(', ')}: opset ${opset}, ${after.nodes} nodes (from ${before.nodes}), ${formatBytes(after.bytes)}`;
  return [
    summary,
    ...describeTaken(report.taken),
    ...describeEnds(report),
    ...describeWeights(report),
    ...describeRuntimes(report),
  ];
}

function describeRuntimes({ target, otherTargets = [] }: Report): string[] {
  const names = (runs: boolean): string[] =>
    otherTargets.filter((other) => other.runs === runs).map((other) => other.target);
  const others = names(false).length > 0 ? `; convert with --target for ${names(false).join(', ')}` : '';
  return [`  runs on ${[target, ...names(true)].join(', ')}${others}`];
}

export function describeInspection(about: Inspection): string[] {
  return [
    `Format: ${about.format}`,
    ...describeTaken(about.taken),
    ...about.tagSets.map((tags) => `Tags: ${tags.join()}`),
    ...about.signatures.flatMap((signature) => [`Signature ${signature.name}`, ...describeEnds(signature)]),
    'To be converted',
    ...describeEnds(about),
    ...(about.outputsGuessed ? ['  The outputs are a guess.'] : []),
    ...(about.problems.length === 0 ? describeSuggestions(about) : []),
    `  ops     ${describeOps(about.ops)}`,
    ...(about.problems.length > 0 ? describeProblems(about.problems, 'problem') : ['No problems found.']),
  ];
}
