import type { Progress, Stage } from './types.js';

const INTERVAL_MS = 50;

/** Passes on each stage's first and last report, and a few in between: each is a message to another thread. */
export function throttled(send: (progress: Progress) => void): (progress: Progress) => void {
  let stage: Stage | undefined;
  let sentAt = 0;
  return (progress) => {
    const now = performance.now();
    const isLast = progress.total > 0 && progress.done === progress.total;
    if (progress.stage === stage && !isLast && now - sentAt < INTERVAL_MS) return;
    [stage, sentAt] = [progress.stage, now];
    send(progress);
  };
}
