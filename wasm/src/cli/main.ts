#!/usr/bin/env node
import fs from 'node:fs';
import { setFlagsFromString } from 'node:v8';

import { unexpected } from '../errors.js';
import { Scratch } from '../node/disk.js';
import { openSource } from '../node/input.js';
import { namesStream } from '../node/streams.js';
import { convertToFile } from '../node/to-file.js';
import { optionsForCore } from '../options.js';
import { reportToText } from '../text.js';
import type { ConvertOptions, Inspection, Progress, Report } from '../types.js';
import { version } from '../version.js';
import { type Command, parseCommand, STANDARD_OUTPUT, UsageError } from './flags.js';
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
import { interrupted, restoreSignals, runHere } from './signals.js';

const EXIT = { done: 0, refused: 1, usage: 2, differs: 3 };

/** Runs `work` with the command's options, and a line of progress on a terminal. */
async function watched<Result>(command: Command, work: (options: ConvertOptions) => Promise<Result>): Promise<Result> {
  const isTerminal = fs.fstatSync(STDERR).isCharacterDevice() && process.stderr.isTTY;
  const line = isTerminal && !command.quiet ? new ProgressLine() : undefined;
  const onProgress = (progress: Progress): void => line?.update(progress);
  try {
    return await work({ ...command.options, onProgress, signal: interrupted });
  } finally {
    line?.clear();
  }
}

function requireUsable({ output, check }: Command): void {
  const missing = Object.values(check?.inputs ?? {}).find((file) => !fs.existsSync(file));
  if (missing !== undefined) throw new UsageError(`--check-input names ${missing}, and there is no such file.`);
  if (check && namesStream(output)) throw new UsageError('--check needs the output to be a file.');
  if (output === STANDARD_OUTPUT && process.stdout.isTTY)
    throw new UsageError('The model is not written to a terminal. Redirect the output, or name a file.');
}

async function runConvert(command: Command): Promise<number> {
  requireUsable(command);
  const { source, output } = command;
  const { report, beside } = await watched(command, (options) =>
    convertToFile(source, options, { model: output, report: command.report }, runHere),
  );
  restoreSignals();
  // All of this goes to stderr, so that the output may be /dev/stdout.
  if (command.verbose) write(STDERR, `${reportToText(report)}\n`);
  else
    print(
      STDERR,
      report.warnings.map(({ message }) => `warning: ${message}`),
    );
  print(STDERR, describeSuggestions(report));
  if (!command.quiet) print(STDERR, describeConversion(report, [output, ...beside]));
  return command.check ? runCheck(command, report) : EXIT.done;
}

async function runCheck(command: Command, report: Report): Promise<number> {
  const { checkWritten, describeCheck } = await import('./check.js');
  try {
    const result = await checkWritten(command, report);
    print(STDERR, describeCheck(result));
    return result.verdict === 'differs' ? EXIT.differs : EXIT.done;
  } catch (error) {
    const { problems } = unexpected(error);
    print(STDERR, [...describeProblems(problems), 'The model was written, but not checked.']);
    return problems[0]!.code === 'invalid-option' ? EXIT.usage : EXIT.refused;
  }
}

async function runInspect(command: Command): Promise<void> {
  const about = await watched(command, async (options) => {
    const source = await openSource(command.source, new Scratch(), options, runHere);
    const { json } = await runHere({ action: 'inspect', source, options: optionsForCore(options) }, (event) => {
      if ('progress' in event) options.onProgress?.(event.progress);
    });
    return JSON.parse(json) as Inspection;
  });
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
    restoreSignals();
    if (interrupted.aborted) process.kill(process.pid, interrupted.reason as string);
    const isUsage = error instanceof UsageError;
    print(STDERR, isUsage ? [`error: ${error.message}`] : describeProblems(unexpected(error).problems));
    return isUsage ? EXIT.usage : EXIT.refused;
  }
}

// Most of the core runs once or not at all. Validating all of it, and optimising what is only lukewarm, would take
// longer than a small model's whole conversion. This budget leaves it to the loops over weights.
setFlagsFromString('--wasm-lazy-validation --wasm-tiering-budget=300000000');

// Node ends with 0 when nothing is left to wait for, even if the work has not come to an end.
process.once('beforeExit', () => {
  print(STDERR, describeProblems(unexpected('it came to no result').problems));
  process.exit(EXIT.refused);
});

// Exits at once, without waiting for the optimising compiler to finish code that will never run again.
void main(process.argv.slice(2)).then((code) => process.exit(code));
