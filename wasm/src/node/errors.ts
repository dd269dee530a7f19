import { type ConversionError, messageOf, refusal } from '../errors.js';

/** A system error without Node's code and call around it: "no such file or directory". */
function reasonOf(error: unknown): string {
  return /^E[A-Z]+: ([^,]+),/.exec(messageOf(error))?.[1] ?? messageOf(error);
}

export function cannotRead(path: string, error: unknown): ConversionError {
  return refusal('read-failed', `Cannot read ${path}: ${reasonOf(error)}.`, undefined, error);
}

export function cannotWrite(path: string, error: unknown): ConversionError {
  const message = `Cannot write ${path}: ${reasonOf(error)}.`;
  const isFull = ['ENOSPC', 'EDQUOT', 'EFBIG'].includes((error as NodeJS.ErrnoException).code ?? '');
  if (isFull) return refusal('out-of-space', message, 'Free some disk space, or write somewhere else.', error);
  return refusal('write-failed', message, undefined, error);
}
