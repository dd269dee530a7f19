// The ways in which a check can come to no result.
import { ConversionError, messageOf, refusal } from '../errors.js';
import { type ReferenceName, RUNTIMES } from './formats.js';

const BEYOND_RUNTIME = 'beyond-runtime';

/** States a limit of a runtime as a clause, which becomes the reason of an `unchecked` verdict. */
export function insist(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw refusal(BEYOND_RUNTIME, otherwise);
}

export function missingRuntimes(reference: ReferenceName, cause: unknown): ConversionError {
  const { title, packages } = RUNTIMES[reference];
  const message = `The check needs ONNX Runtime Web and ${title}, which did not load.`;
  const hint =
    typeof location === 'undefined'
      ? `Install them beside pb2onnx: npm install onnxruntime-web ${packages.join(' ')}`
      : 'Check the connection, and try again.';
  return refusal('missing-runtimes', message, hint, cause);
}

/** A run that gave no result. */
export class Failure {
  constructor(
    /** The runtime's own words. */
    readonly detail: string,
    /** Whether those are a clause for people. */
    readonly isPlain: boolean,
  ) {}

  explain(what: string): { reason: string; detail?: string } {
    return this.isPlain ? { reason: `${what}: ${this.detail}` } : { reason: what, detail: this.detail };
  }
}

/** A runtime may fail on a model or its inputs. That it is missing, or has died, ends the check. */
export async function outcomeOf<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result | Failure> {
  const result = await work.catch((error: unknown) => {
    const code = error instanceof ConversionError ? error.problems[0]?.code : undefined;
    if (code === 'missing-runtimes' || code === 'too-large') throw error;
    return new Failure(messageOf(error).split('\n')[0]!.slice(0, 300), code === BEYOND_RUNTIME);
  });
  signal?.throwIfAborted();
  return result;
}
