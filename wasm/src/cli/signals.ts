// Ctrl-C and its kin end the process at once, until there are temporary files to remove first.
import { type Runner, runTask, TooLong } from '../node/task.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
// A thread that runs the core hears no signal. This much is written in a moment, and for more a worker's start is cheap.
const MOST_BYTES_UNHEARD = 200e6;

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
export const runHere: Runner = async (task, onEvent, signal) => {
  try {
    const hear: typeof onEvent = (event) => {
      if ('progress' in event && event.progress.stage === 'write') deferSignals();
      onEvent(event);
    };
    return await runTask(task, hear, task.output ? MOST_BYTES_UNHEARD : Infinity);
  } catch (error) {
    if (!(error instanceof TooLong)) throw error;
  }
  deferSignals();
  const { runInWorker } = await import('../node/workers.js');
  return runInWorker(task, onEvent, signal);
};
