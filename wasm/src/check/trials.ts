// Runs a converted model and TensorFlow's graph on the same inputs.
import { messageOf } from '../errors.js';
import type { Conversion, Report, TensorInfo } from '../types.js';
import { elementsOf, type Reference } from './graph.js';
import { transposed, type Trial } from './inputs.js';
import type { Runtimes } from './runtimes.js';
import type { CheckOptions, Values } from './types.js';

export interface OnnxRun {
  outputs: Record<string, Values>;
  milliseconds: number;
}

const isAmong = ({ name, tensor }: TensorInfo, names: readonly string[] = []): boolean =>
  names.some((given) => [given, `${given}:0`].includes(name) || [given, `${given}:0`].includes(tensor));

function channelsLast(values: Values): Values {
  return transposed(values, [0, ...[...values.shape.keys()].slice(2), 1]);
}

/** The result, or the error's message. */
export async function outcomeOf<Result extends object>(
  work: Promise<Result>,
  signal?: AbortSignal,
): Promise<Result | string> {
  const result = await work.catch((error: unknown) => messageOf(error).split('\n')[0]!.slice(0, 300));
  signal?.throwIfAborted();
  return result;
}

export class Bench {
  /** The saved values of the state inputs. */
  private readonly state: Record<string, Values> = {};
  private loaded?: Conversion;

  constructor(
    private readonly runtimes: Runtimes,
    readonly reference: Reference,
    weights: ArrayBuffer,
    readonly report: Report,
    readonly options: CheckOptions,
  ) {
    reference.savedValues.forEach((saved, i) => {
      if (saved) this.state[report.inputs[i]!.name] = { shape: saved.shape, data: elementsOf(saved, weights).slice() };
    });
  }

  /** The given values of TensorFlow's graph. */
  runReference(trial: Trial, values: number[]): Promise<Values[]> {
    const feeds = this.report.inputs.map((input) => {
      const fed = trial.feeds[input.name] ?? this.state[input.name]!;
      return { ...(isAmong(input, this.options.inputsAsNchw) ? channelsLast(fed) : fed), type: input.type };
    });
    return this.runtimes.runReference(feeds, values);
  }

  /** Its outputs are in TensorFlow's layout. */
  async runOnnx(conversion: Conversion, trial: Trial, outputsAsNchw = this.options.outputsAsNchw): Promise<OnnxRun> {
    if (this.loaded !== conversion) {
      this.loaded = undefined;
      await this.runtimes.loadOnnx(conversion.model!, conversion.externalData);
      this.loaded = conversion;
    }
    const { inputs, outputs } = conversion.report;
    const feeds = inputs.map(
      ({ name, type }) => [name, { ...(trial.feeds[name] ?? this.state[name]!), type }] as const,
    );
    const run = await this.runtimes.runOnnx(Object.fromEntries(feeds));
    for (const { name } of outputs.filter((output) => isAmong(output, outputsAsNchw))) {
      run.outputs[name] &&= channelsLast(run.outputs[name]);
    }
    return run;
  }
}
