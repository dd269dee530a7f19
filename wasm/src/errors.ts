import type { Problem } from './types.js';

/** A problem's message, with its node and their number where the message does not name them. */
export function locatedMessage({ message, node, count = 1 }: Problem): string {
  if (count > 1) return `${message} (${count} nodes${node ? `, such as ${node}` : ''})`;
  return node && !message.split(/[\s"(),]|[.:](?=\s|$)/).includes(node) ? `${message} (node ${node})` : message;
}

/** A refusal. `problems` lists everything that stands in the way, not only the first thing. */
export class ConversionError extends Error {
  override readonly name = 'ConversionError';
  readonly problems: Problem[];

  constructor(problems: Problem[], options?: ErrorOptions) {
    super(problems.map((problem) => `${locatedMessage(problem)} ${problem.hint ?? ''}`.trimEnd()).join('\n'), options);
    this.problems = problems;
  }
}

export function refusal(code: string, message: string, hint?: string, cause?: unknown): ConversionError {
  return new ConversionError([{ code, message, ...(hint && { hint }) }], cause === undefined ? undefined : { cause });
}

export function messageOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replace(/\.$/, '');
}

export function outOfMemory(cause?: unknown): ConversionError {
  const hint = 'Close other programs, or name fewer outputs so that less of the graph is needed.';
  return refusal('out-of-memory', 'There is not enough memory to convert this model.', hint, cause);
}

/** For an error that nothing foresaw, such as a trap in the WebAssembly. */
export function unexpected(error: unknown): ConversionError {
  if (error instanceof ConversionError) return error;
  if (/out of memory|allocation failed|cannot allocate/i.test(messageOf(error))) return outOfMemory(error);
  const hint = 'This is a fault of pb2onnx and not of the model. Please report it.';
  return refusal('internal-error', `The converter stopped: ${messageOf(error)}.`, hint, error);
}
