// Runs tasks on worker threads, as many at once as there are processors. One thread is kept for the next task, since
// starting it takes longer than most models take to convert.
import os from 'node:os';
import { Worker } from 'node:worker_threads';

import { ConversionError, unexpected } from '../errors.js';
import { untilAborted } from './streams.js';
import type { Runner, Task, TaskEvent, TaskResult } from './task.js';
import type { FromWorker } from './worker.js';

const waiting = new Set<() => void>();
let freePlaces = os.availableParallelism();
let idle: Worker | undefined;

function takeWorker(): Worker {
  // The process's own flags, such as --input-type, may not suit a script.
  const worker = idle ?? new Worker(new URL('./node-worker.js', import.meta.url), { execArgv: [] });
  idle = undefined;
  worker.ref();
  return worker;
}

async function takePlace(signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  if (freePlaces > 0) return void freePlaces--;
  let admit!: () => void;
  try {
    await untilAborted(new Promise<void>((resolve) => waiting.add((admit = resolve))), signal);
  } catch (error) {
    if (!waiting.delete(admit)) leavePlace();
    throw error;
  }
}

function leavePlace(): void {
  const [next] = waiting;
  if (!next) return void freePlaces++;
  waiting.delete(next);
  next();
}

function answerTo(
  worker: Worker,
  task: Task,
  onEvent: (event: TaskEvent) => void,
): Promise<TaskResult | ConversionError> {
  return new Promise((resolve, reject) => {
    worker.on('message', (message: FromWorker) => {
      try {
        if ('result' in message) resolve(message.result);
        else if ('problems' in message) resolve(new ConversionError(message.problems));
        else onEvent(message);
      } catch (error) {
        reject(error instanceof Error ? error : new Error(String(error)));
      }
    });
    worker.on('error', (error) => reject(unexpected(error)));
    worker.on('exit', () => reject(unexpected('its thread ended with no result')));
    const held = typeof task.source === 'string' ? [] : task.source.map(({ data }) => data);
    worker.postMessage(
      task,
      held.flatMap((data) => (data instanceof Uint8Array ? [data.buffer as ArrayBuffer] : [])),
    );
  });
}

/** Takes the task's bytes from this thread. The core cannot be interrupted, so cancelling ends the worker. */
export const runInWorker: Runner = async (task, onEvent, signal) => {
  await takePlace(signal);
  let worker, answer;
  try {
    worker = takeWorker();
    answer = await untilAborted(answerTo(worker, task, onEvent), signal);
  } finally {
    // Ending a worker is the surest way to free its memory. Its last events come before it has ended.
    const isSpent = answer instanceof ConversionError && /^out-of-|^internal-/.test(answer.problems[0]!.code);
    if (worker && answer && !isSpent && !idle) {
      for (const event of ['message', 'error', 'exit']) worker.removeAllListeners(event);
      worker.unref();
      idle = worker;
    } else {
      await worker?.terminate();
    }
    leavePlace();
  }
  if (answer instanceof ConversionError) throw answer;
  return answer;
};
