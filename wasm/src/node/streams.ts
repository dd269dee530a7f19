// Outputs that are no regular files: a caller's stream, standard output, a pipe, a device. They may keep a writer
// waiting, so they are written without holding the thread, once the result is whole.
import fs from 'node:fs';

import { type Bytes, piecesOf, streamOf } from '../files.js';
import type { NodeWritable } from '../types.js';
import { cannotWrite } from './errors.js';
import { identityOf } from './output.js';

const STANDARD = new Map([
  ['/dev/stdout', 1],
  ['/dev/stderr', 2],
]);
const FULL_PIPE_PAUSE_MS = 5;

/** Rejects as soon as the signal does, even if the work is stuck in the system. */
export async function untilAborted<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result> {
  if (!signal) return work;
  const done = new AbortController();
  const aborted = new Promise<never>((_, reject) => {
    if (signal.aborted) reject(signal.reason as Error);
    signal.addEventListener('abort', () => reject(signal.reason as Error), { signal: done.signal });
  });
  return Promise.race([aborted, work]).finally(() => done.abort());
}

// Opening such a name anew, or renaming onto it, would lose what a shell's `>>` was to keep.
function descriptorNamed(name: string): number | undefined {
  const [, number] = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(name) ?? [];
  if (number !== undefined || STANDARD.has(name)) return STANDARD.get(name) ?? Number(number);
  const identity = identityOf(name);
  return identity === undefined ? undefined : [...STANDARD.values()].find((open) => identityOf(open) === identity);
}

export function namesStream(name: string): boolean {
  if (descriptorNamed(name) !== undefined) return true;
  const stats = fs.existsSync(name) ? fs.statSync(name) : undefined;
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

function writeSome(descriptor: number, bytes: Uint8Array): Promise<number> {
  return new Promise((resolve, reject) => {
    fs.write(descriptor, bytes, (error, size) => {
      if (error?.code === 'EAGAIN') setTimeout(resolve, FULL_PIPE_PAUSE_MS, 0);
      else if (error) reject(error);
      else resolve(size);
    });
  });
}

async function writeToNamed(name: string, data: Bytes, signal?: AbortSignal): Promise<void> {
  const given = descriptorNamed(name);
  const opened = given === undefined ? await fs.promises.open(name, 'w') : undefined;
  try {
    signal?.throwIfAborted();
    for (const piece of piecesOf(data)) {
      for (let done = 0; done < piece.length; signal?.throwIfAborted())
        done += await writeSome(given ?? opened!.fd, piece.subarray(done));
    }
  } finally {
    await opened?.close();
  }
}

export async function writeToStream(
  output: string | WritableStream<Uint8Array> | NodeWritable,
  data: Bytes,
  signal?: AbortSignal,
): Promise<void> {
  try {
    if (typeof output === 'string') return await untilAborted(writeToNamed(output, data, signal), signal);
    if ('getWriter' in output) return await untilAborted(streamOf(piecesOf(data)).pipeTo(output, { signal }), signal);
    const { pipeline } = await import('node:stream/promises');
    await untilAborted(pipeline(piecesOf(data), output as NodeJS.WritableStream, { signal }), signal);
  } catch (error) {
    signal?.throwIfAborted();
    throw cannotWrite(typeof output === 'string' ? output : 'to the stream', error);
  }
}
