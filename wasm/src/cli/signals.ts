// Ctrl-C and its kin end the process at once, until there are temporary files to remove first.
import { type Runner, runTask } from '../node/task.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

const interrupt = new AbortController();
export const interrupted = interrupt.signal;

function deferSignals(): void {
  for (const signal of SIGNALS) {
    if (process.listenerCount(signal) === 0) process.once(signal, () => interrupt.abort(signal));
  }
}

export function restoreSignals(): void {
  for (const signal of SIGNALS) process.removeAllListeners(signal);
}

/** Runs a task on this thread, as a worker would take longer to start than most models take to convert. */
export const runHere: Runner = (task, onEvent, signal) => {
  const hear: typeof onEvent = (event) => {
    if ('progress' in event && event.progress.stage === 'write') deferSignals();
    onEvent(event);
  };
  return runTask(task, hear, signal);
};
