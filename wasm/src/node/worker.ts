// The script of a worker thread, which runs one task at a time.
import { parentPort } from 'node:worker_threads';

import { unexpected } from '../errors.js';
import { throttled } from '../progress.js';
import type { Problem } from '../types.js';
import { runTask, type Task, type TaskEvent, type TaskResult } from './task.js';

export type FromWorker = TaskEvent | { result: TaskResult } | { problems: Problem[] };

const port = parentPort!;

function send(message: FromWorker): void {
  port.postMessage(message, 'piece' in message ? [message.piece.buffer] : []);
}

port.on('message', (task: Task) => {
  const sendProgress = throttled((progress) => send({ progress }));
  // A task that can never settle then ends the thread, which its caller hears of.
  port.unref();
  void runTask(task, (event) => ('progress' in event ? sendProgress(event.progress) : send(event)))
    .then(
      (result) => send({ result }),
      (error) => send({ problems: unexpected(error).problems }),
    )
    .finally(() => port.ref());
});
