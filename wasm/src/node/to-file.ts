// Conversion to a path.
import fs from 'node:fs';
import path from 'node:path';

import { memoryBytes } from '../files.js';
import { optionsForCore } from '../options.js';
import { remember } from '../origins.js';
import type { ConvertOptions, Report, Source } from '../types.js';
import { extentBytes, Scratch } from './disk.js';
import { openSource } from './input.js';
import { commit, type Draft, DraftFile, refuseNamesakes, refuseToOverwrite } from './output.js';
import { namesStream, writeToStream } from './streams.js';
import type { Runner, Task, TaskEvent } from './task.js';

export interface Destination {
  model: string;
  /** Is committed with the model, or not at all. */
  report?: string;
}

export interface Written {
  report: Report;
  /** The paths of the external data and the state. */
  beside: string[];
}

/** The files on the disk that a model was read from. A path inside a bundle starts with the bundle's. */
function inputsOf(given: string, report: Report): string[] {
  const folder = fs.existsSync(given) && fs.statSync(given).isDirectory() ? given : path.dirname(given);
  const starts = (file: string): string[] => file.split('/').map((_, i, steps) => steps.slice(0, i + 1).join('/'));
  return [given, ...(report.taken?.files ?? []).flatMap(starts).map((file) => path.join(folder, file))];
}

export async function convertToFile(
  source: Source,
  given: ConvertOptions,
  destination: Destination,
  run: Runner,
): Promise<Written> {
  const { model, report: reportFile } = destination;
  const { onProgress, signal, externalDataName = `${path.basename(model)}.data` } = given;
  const options = { ...given, externalDataName };
  const forCore = optionsForCore(options);
  const scratch = new Scratch();
  const temporaries: string[] = [];
  const onEvent = (event: TaskEvent): void => {
    if ('temporary' in event) temporaries.push(event.temporary);
    else if ('progress' in event && !signal?.aborted) onProgress?.(event.progress);
  };
  try {
    const opened = await openSource(source, scratch, options, run);
    if (typeof opened === 'string') refuseToOverwrite([opened], [model]);
    const spooled = namesStream(model) ? scratch.mark() : undefined;
    const output: Task['output'] = spooled ? { descriptor: scratch.descriptor, isAlone: true } : { path: model };
    const { json, drafts } = await run(
      { action: 'convert', source: opened, options: forCore, output },
      onEvent,
      signal,
    );
    const report = JSON.parse(json) as Report;

    const all: Draft[] = [...drafts];
    const reportStream = reportFile !== undefined && namesStream(reportFile) ? reportFile : undefined;
    if (reportFile !== undefined && !reportStream) all.push(draftOf(reportFile, `${json}\n`, temporaries));
    refuseNamesakes(all);
    if (typeof opened === 'string') {
      const paths = [model, ...(reportStream ? [reportStream] : []), ...all.map((draft) => draft.path)];
      refuseToOverwrite(inputsOf(opened, report), paths);
    }
    if (spooled) await writeToStream(model, extentBytes(spooled()), signal);
    if (reportStream) await writeToStream(reportStream, memoryBytes(Buffer.from(`${json}\n`)), signal);
    // Where the task ran on this thread, a signal from the system is only heard after a turn of the loop.
    if (signal) await new Promise(setImmediate).then(() => new Promise(setImmediate));
    signal?.throwIfAborted();
    commit(all);

    const external = drafts.find(({ kind }) => kind === 'externalData');
    const written = drafts[0] && {
      model: drafts[0].target,
      externalData: external && { name: external.name, path: external.target },
    };
    return { report: remember(report, options, written), beside: drafts.slice(1).map((draft) => draft.path) };
  } finally {
    for (const file of temporaries) if (fs.existsSync(file)) fs.unlinkSync(file);
    scratch.close();
  }
}

function draftOf(name: string, text: string, temporaries: string[]): Draft {
  const file = new DraftFile(name, (temporary) => temporaries.push(temporary));
  try {
    file.write(Buffer.from(text));
    return file.finish();
  } finally {
    file.abandon();
  }
}
