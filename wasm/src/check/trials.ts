// Runs a converted model and its reference on the same inputs.
import type { Conversion, Report, TensorInfo } from '../types.js';
import { transposed, type Trial } from './inputs.js';
import type { Runtimes, Timed } from './runtimes.js';
import type { CheckOptions, Values } from './types.js';

export type OnnxRun = Timed<Record<string, Values>>;

const isAmong = ({ name, tensor }: TensorInfo, names: readonly string[] = []): boolean =>
  names.some((given) => [given, `${given}:0`].includes(name) || [given, `${given}:0`].includes(tensor));

function channelsLast(values: Values): Values {
  return transposed(values, [0, ...[...values.shape.keys()].slice(2), 1]);
}

export class Bench {
  private loaded?: Conversion;

  constructor(
    private readonly runtimes: Runtimes,
    readonly report: Report,
    readonly options: CheckOptions,
    /** The saved values of the state inputs. */
    private readonly state: Record<string, Values>,
    /** Of the original's inputs, which `inputTypes` may have changed. */
    private readonly types: string[],
  ) {}

  runReference(trial: Trial, wanted: number[]): Promise<Timed<Values[]>> {
    const feeds = this.report.inputs.map((input, i) => {
      const fed = trial.feeds[input.name] ?? this.state[input.name]!;
      return { ...(isAmong(input, this.options.inputsAsNchw) ? channelsLast(fed) : fed), type: this.types[i]! };
    });
    return this.runtimes.runReference(feeds, wanted);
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
