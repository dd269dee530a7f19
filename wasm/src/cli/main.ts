#!/usr/bin/env node
import fs from 'node:fs';
import { setFlagsFromString } from 'node:v8';

import type { CheckResult } from '../check/types.js';
import { unexpected } from '../errors.js';
import { convertToFile, inspect } from '../node/convert.js';
import { reportToText } from '../text.js';
import type { ConvertOptions, Progress, Report } from '../types.js';
import { version } from '../version.js';
import { type Command, parseCommand, UsageError } from './flags.js';
import { help } from './help.js';
import { describeSuggestions } from './next-steps.js';
import {
  describeConversion,
  describeInspection,
  describeProblems,
  print,
  ProgressLine,
  STDERR,
  STDOUT,
  write,
} from './print.js';

const EXIT = { done: 0, refused: 1, usage: 2, differs: 3 };

const SIGNALS = ['SIGINT', 'SIGTERM'];
const interrupt = new AbortController();

// Before any file is open, a signal may simply end the process. From then on it waits for the temporary files to go.
function deferSignals(): void {
  for (const signal of SIGNALS) process.once(signal, () => interrupt.abort(signal));
}

/** Runs `work` with the command's options, and a line of progress on a terminal. */
async function watched<Result>(command: Command, work: (options: ConvertOptions) => Promise<Result>): Promise<Result> {
  const isTerminal = fs.fstatSync(STDERR).isCharacterDevice() && process.stderr.isTTY;
  const line = isTerminal && !command.quiet ? new ProgressLine() : undefined;
  let isWriting = false;
  const onProgress = (progress: Progress): void => {
    if (progress.stage === 'write' && !isWriting) deferSignals();
    isWriting ||= progress.stage === 'write';
    line?.update(progress);
  };
  try {
    return await work({ ...command.options, onProgress, signal: interrupt.signal });
  } finally {
    line?.clear();
  }
}

async function runConvert(command: Command): Promise<number> {
  const { source, output, report: reportFile } = command;
  const report = await watched(command, (options) =>
    convertToFile(source, options, output, (made) => (reportFile ? { [reportFile]: `${JSON.stringify(made)}\n` } : {})),
  );
  // All of this goes to stderr, so that the output may be /dev/stdout.
  if (command.verbose) write(STDERR, `${reportToText(report)}\n`);
  else
    print(
      STDERR,
      report.warnings.map(({ message }) => `warning: ${message}`),
    );
  print(STDERR, describeSuggestions(report));
  if (!command.quiet) print(STDERR, describeConversion(report, output));
  return command.check ? runCheck(command, report) : EXIT.done;
}

async function runCheck(command: Command, report: Report): Promise<number> {
  for (const signal of SIGNALS) process.removeAllListeners(signal);
  const { checkWritten, describeCheck } = await import('./check.js');
  // The model is written by now, so whatever stops the check is no refusal.
  const result = await checkWritten(command, report).catch((error: unknown): CheckResult => ({
    verdict: 'unchecked',
    summary: unexpected(error).message,
    outputs: [],
    runs: [],
  }));
  print(STDERR, describeCheck(result));
  return result.verdict === 'differs' ? EXIT.differs : EXIT.done;
}

async function runInspect(command: Command): Promise<void> {
  const about = await watched(command, (options) => inspect(command.source, options));
  print(STDOUT, command.json ? JSON.stringify(about, null, 2).split('\n') : describeInspection(about));
}

async function main(words: string[]): Promise<number> {
  try {
    const command = parseCommand(words);
    if (command === 'help' || command === 'version') {
      write(STDOUT, command === 'help' ? await help() : `${version}\n`);
    } else {
      print(
        STDERR,
        command.notes.map((note) => `note: ${note}`),
      );
      if (command.action === 'convert') return await runConvert(command);
      await runInspect(command);
    }
    return EXIT.done;
  } catch (error) {
    if (interrupt.signal.aborted) process.kill(process.pid, interrupt.signal.reason as string);
    const isUsage = error instanceof UsageError;
    print(STDERR, isUsage ? [`error: ${error.message}`] : describeProblems(unexpected(error).problems));
    return isUsage ? EXIT.usage : EXIT.refused;
  }
}

// Most of the core runs once or not at all. Validating all of it, and optimising what is only lukewarm, would take
// longer than a small model's whole conversion, and does not pay back on a graph of 80,000 nodes either.
setFlagsFromString('--wasm-lazy-validation --wasm-tiering-budget=2000000000');

// Exits at once, without waiting for the optimising compiler to finish code that will never run again.
void main(process.argv.slice(2)).then((code) => process.exit(code));
