// Finds inputs that both runtimes take, and judges each output.
import type { Conversion, ConvertOptions } from '../types.js';
import { compareOutput, difference, emptiness, holdsNonFinite, holdsWideIntegers } from './compare.js';
import { Failure, outcomeOf } from './failures.js';
import { type Graph, isFloat } from './graph.js';
import { GUESS_COUNT, type InputMaker, type Trial } from './inputs.js';
import { locate } from './locate.js';
import type { Standard } from './references/reference.js';
import type { Bench, OnnxRun } from './trials.js';
import type { CheckResult, CheckRun, OutputCheck, Values } from './types.js';

const RUNS = 2;

/** The model as its reference has it. */
export interface Original {
  /** The reference's runtime, if the format has one. */
  title?: string;
  standards: Standard[];
  /** Where that is TensorFlow's graph, a difference can be traced to its node. */
  graph?: Graph;
  /** Why the reference could not load the model. */
  failure?: Failure;
}

interface Run {
  trial: Trial;
  /** By the output's position; missing where the reference cannot say. */
  expected: Map<number, Values> | Failure;
  referenceMilliseconds?: number;
  actual: OnnxRun | Failure;
}

type Explanation = Pick<OutputCheck, 'reason' | 'detail'>;

const isWhole = ({ expected, actual }: Run): boolean => !(expected instanceof Failure || actual instanceof Failure);

function describeRun({ trial: { feeds, sizes }, actual, referenceMilliseconds }: Run): CheckRun[] {
  if (actual instanceof Failure) return [];
  const shapes = Object.fromEntries(Object.entries(feeds).map(([name, { shape }]) => [name, shape]));
  return [{ shapes, sizes, milliseconds: actual.milliseconds, referenceMilliseconds }];
}

export class Checker {
  private firstDifference?: CheckResult['firstDifference'];
  /** Outputs that are equal on both sides, in a way that proves nothing; and state that the reference hides. */
  private readonly hollow = new Set<OutputCheck>();
  private fresh?: Promise<Conversion>;
  private unnarrowed?: Promise<Conversion>;

  constructor(
    private readonly bench: Bench,
    private readonly original: Original,
    private readonly conversion: Conversion,
    private readonly convert: (changes: ConvertOptions) => Promise<Conversion>,
    private readonly maker: InputMaker,
  ) {}

  async check(): Promise<CheckResult> {
    const runs = await this.findRuns();
    const outputs = [];
    for (const index of this.bench.report.outputs.keys()) outputs.push(await this.checkOutput(index, runs));
    const finished = runs.flatMap(describeRun);
    const { firstDifference } = this;
    return {
      ...this.conclude(outputs, finished.length),
      reference: this.original.title,
      outputs,
      runs: finished,
      ...(firstDifference && { firstDifference }),
    };
  }

  /** A spare run follows a good one, and is of no use unless both sides finish. */
  private async run(trial: Trial, isSpare: boolean): Promise<Run> {
    const { bench, original } = this;
    const { onStage, signal } = bench.options;
    onStage?.('onnx');
    const actual = await outcomeOf(bench.runOnnx(this.conversion, trial), signal);
    const wanted = [...original.standards.keys()].filter((index) => !original.standards[index]!.obstacle);
    if (original.failure || !wanted.length || (isSpare && actual instanceof Failure))
      return { trial, actual, expected: new Map() };
    onStage?.('reference');
    const result = await outcomeOf(bench.runReference(trial, wanted), signal);
    if (result instanceof Failure) return { trial, actual, expected: result };
    const expected = new Map(wanted.map((index, i) => [index, result.outputs[i]!]));
    return { trial, actual, expected, referenceMilliseconds: result.milliseconds };
  }

  /** Sizes that a model cannot take fail on one side or both, so others are tried. The best that were found count. */
  private async findRuns(): Promise<Run[]> {
    const { maker } = this;
    const tried: Run[] = [];
    const good: Run[] = [];
    for (let guess = 0; guess < (maker.varies ? GUESS_COUNT : 1) && good.length < RUNS; guess++) {
      // Where the shapes are fixed, what has failed with two sets of values would fail with more.
      if (guess >= RUNS && !maker.freeSizes.length && !maker.hasFreeRank) break;
      const run = await this.run(maker.make(guess, good.length), good.length > 0);
      tried.push(run);
      const values = run.expected instanceof Failure ? [] : [...run.expected.values()];
      const isEmpty = values.length > 0 && values.every(({ data }) => data.length === 0);
      if (isWhole(run) && !isEmpty) good.push(run);
    }
    if (good.length) return good;
    const ran = (side: 'actual' | 'expected'): Run | undefined => tried.find((run) => !(run[side] instanceof Failure));
    return [ran('actual') ?? ran('expected') ?? tried[0]!];
  }

  private runOther(conversion: Promise<Conversion>, trial: Trial): Promise<OnnxRun | Failure> {
    const run = conversion.then((other) => this.bench.runOnnx(other, trial));
    return outcomeOf(run, this.bench.options.signal);
  }

  private runFresh(trial: Trial): Promise<OnnxRun | Failure> {
    return this.runOther((this.fresh ??= this.convert({})), trial);
  }

  private whyNoRun({ expected }: Run, failure: Failure): Explanation {
    const { freeSizes } = this.maker;
    const referenceRan = !(expected instanceof Failure) && expected.size > 0;
    if (referenceRan || failure.isPlain || !freeSizes.length)
      return failure.explain('ONNX Runtime Web could not run it');
    return failure.explain(`it ran with none of the sizes that were tried, so give ${freeSizes.join(' and ')}`);
  }

  private async checkOutput(index: number, runs: Run[]): Promise<OutputCheck> {
    const { name } = this.bench.report.outputs[index]!;
    const { title, standards, failure: notLoaded } = this.original;
    const standard = standards[index]!;
    const without = (verdict: OutputCheck['verdict'], why: Explanation): OutputCheck => ({
      name,
      verdict,
      ...why,
      points: [],
    });
    const first = runs[0]!;
    const actual = runs.flatMap((run) => (run.actual instanceof Failure ? [] : (run.actual.outputs[name] ?? [])));
    if (actual.length < runs.length) {
      const failure = first.actual instanceof Failure ? first.actual : new Failure('the model lacks this output', true);
      const isDamaged = !standard.obstacle && !((await this.runFresh(first.trial)) instanceof Failure);
      if (isDamaged) return without('differs', failure.explain('ONNX Runtime Web could not run it'));
      return without('unchecked', this.whyNoRun(first, failure));
    }
    if (standard.obstacle) {
      const skipped = without('unchecked', { reason: standard.obstacle });
      if (this.bench.report.state.some(({ output }) => output === name)) this.hollow.add(skipped);
      return skipped;
    }
    if (notLoaded) return without('unchecked', notLoaded.explain(`${title} could not load the original`));
    if (first.expected instanceof Failure)
      return without('unchecked', first.expected.explain(`${title} could not run it`));

    const expected = runs.map((run) => (run.expected as Map<number, Values>).get(index)!);
    let result = compareOutput(name, expected, actual, standard);
    if (this.narrowedTo) {
      result.moved = Math.max(...expected.map((values, i) => difference(values, actual[i]!, standard).share));
    }
    if (result.verdict === 'differs') result = await this.examine(index, result, runs, expected, actual);
    else if (emptiness(expected)) this.hollow.add(result);
    return result;
  }

  private get narrowedTo(): string | undefined {
    const { weights } = this.bench.options;
    return weights === 'float32' ? undefined : weights;
  }

  /** Whether a difference is a fault, and where it begins. */
  private async examine(
    index: number,
    result: OutputCheck,
    runs: Run[],
    expected: Values[],
    actual: Values[],
  ): Promise<OutputCheck> {
    const { name, type } = this.bench.report.outputs[index]!;
    const { title, standards, graph } = this.original;
    const standard = standards[index]!;
    const excused = (reason: string): OutputCheck => ({ ...result, verdict: 'unchecked', reason });
    if (!isFloat(type) && actual.some(holdsWideIntegers))
      return excused(`it holds large integers, and ${title} has only 32 bits`);
    if (this.firstDifference && !this.narrowedTo) return result;

    this.bench.options.onStage?.('locate');
    const at = expected.findIndex((values, i) => difference(values, actual[i]!, standard).excess > 1);
    const { trial } = runs[at]!;
    const isApart = (run: OnnxRun, values: Values): boolean =>
      difference(values, run.outputs[name]!, standard).excess > 1;
    if (standard.hasDropout) {
      const again = await this.runOther(Promise.resolve(this.conversion), trial);
      if (!(again instanceof Failure) && isApart(again, actual[at]!)) {
        return isApart(again, expected[at]!)
          ? excused('its dropout draws noise')
          : compareOutput(name, expected, actual.with(at, again.outputs[name]!), standard);
      }
    }
    const fresh = await this.runFresh(trial);
    if (!(fresh instanceof Failure) && isApart(fresh, actual[at]!)) {
      return { ...result, reason: `${result.reason}, and it is not what a fresh conversion computes` };
    }
    if (Object.values(trial.feeds).some(holdsNonFinite)) {
      return excused(`the input holds NaN or infinity, which ${title} does not treat as TensorFlow does`);
    }
    const asStored = (changes: ConvertOptions): Promise<Conversion> => this.convert({ ...changes, weights: undefined });
    if (this.narrowedTo) {
      const full = await this.runOther((this.unnarrowed ??= asStored({})), trial);
      if (!(full instanceof Failure) && !isApart(full, expected[at]!))
        return { ...result, verdict: 'agrees', reason: undefined };
    }
    if (!graph || this.firstDifference) return result;
    const culprit = await locate(this.bench, graph, asStored, trial, graph.outputs[index]!);
    if (culprit?.excuse) return excused(culprit.excuse);
    this.firstDifference = culprit;
    return result;
  }

  private conclude(outputs: OutputCheck[], runs: number): Pick<CheckResult, 'verdict' | 'summary'> {
    const wrong = outputs.find(({ verdict }) => verdict === 'differs');
    if (wrong) {
      const first = this.firstDifference;
      const place = first ? ` The first tensor that differs is ${first.tensor} (${first.op}).` : '';
      return { verdict: 'differs', summary: `${wrong.name} differs: ${wrong.reason}.${place}` };
    }
    const open = outputs.filter(({ verdict }) => verdict === 'unchecked');
    const unproved =
      open.find((output) => !this.hollow.has(output)) ?? (open.length === outputs.length ? open[0] : undefined);
    if (unproved) {
      const comfort = runs ? ' The ONNX model loads and runs.' : '';
      return { verdict: 'unchecked', summary: `${unproved.name} could not be checked: ${unproved.reason}.${comfort}` };
    }
    const subject = open.length
      ? `${outputs.length - open.length} of ${outputs.length} outputs agree`
      : 'Every output agrees';
    const agreement = `${subject} with ${this.original.title} in ${runs === 1 ? 'one run' : `${runs} runs`}`;
    if (!this.narrowedTo) return { verdict: 'agrees', summary: `${agreement}.` };
    const moved = Number((100 * Math.max(...outputs.map((output) => output.moved ?? 0))).toPrecision(2));
    return {
      verdict: 'agrees',
      summary: `${agreement}, but for the ${this.narrowedTo} weights, which move them by up to ${moved}%.`,
    };
  }
}
