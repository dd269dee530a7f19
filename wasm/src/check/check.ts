// From a model and its conversion to a verdict.
import { ConversionError, refusal } from '../errors.js';
import type { Conversion, ConvertOptions } from '../types.js';
import { compareOutput, difference, holdsWideIntegers } from './compare.js';
import { firstDeparture, toleranceFor } from './departures.js';
import { ancestors, isFloat, neededChannels, type Reference, withRegions } from './graph.js';
import { givenValues, GUESS_COUNT, InputMaker, type Trial } from './inputs.js';
import { locate } from './locate.js';
import type { Runtimes } from './runtimes.js';
import { Bench, type OnnxRun, outcomeOf } from './trials.js';
import type { CheckOptions, CheckResult, OutputCheck, Values } from './types.js';

/** Each runtime holds the weights more than once, in a WebAssembly memory or a heap of a few gigabytes. */
const MOST_BYTES = 600e6;
const RUNS = 2;

/** What differs between a browser and Node. */
export interface Platform {
  convert: (options: ConvertOptions) => Promise<Conversion>;
  reference: (options: ConvertOptions) => Promise<{ json: string; weights: Blob }>;
  runtimes: () => Promise<Runtimes>;
}

interface Run {
  trial: Trial;
  /** By the output's position; missing where the reference cannot say. */
  expected: Map<number, Values>;
  actual: OnnxRun | string;
}

function conversionOptions(options: CheckOptions): ConvertOptions {
  const own = ['values', 'sizes', 'seed', 'runtimeWasm', 'onStage'];
  return { ...Object.fromEntries(Object.entries(options).filter(([name]) => !own.includes(name))), log: false };
}

class Checker {
  /** By the output's position: why the reference cannot give it. */
  private readonly obstacles: (string | undefined)[];
  private firstDifference?: CheckResult['firstDifference'];
  private fresh?: Promise<Conversion>;

  constructor(
    private readonly bench: Bench,
    private readonly conversion: Conversion,
    private readonly convert: Platform['convert'],
  ) {
    const { graph } = bench.reference;
    this.obstacles = graph.outputs.map((output) => firstDeparture(ancestors(graph, output)));
  }

  async check(maker: InputMaker): Promise<CheckResult> {
    const runs = await this.findRuns(maker);
    const outputs = [];
    for (const index of this.bench.report.outputs.keys()) outputs.push(await this.checkOutput(index, runs));
    const finished = runs.flatMap(({ trial: { feeds, sizes }, actual }) => {
      const shapes = Object.fromEntries(Object.entries(feeds).map(([name, { shape }]) => [name, shape]));
      return typeof actual === 'string' ? [] : [{ shapes, sizes, milliseconds: actual.milliseconds }];
    });
    const { firstDifference } = this;
    return {
      ...conclude(outputs, finished.length, firstDifference),
      outputs,
      runs: finished,
      ...(firstDifference && { firstDifference }),
    };
  }

  private async run(trial: Trial): Promise<Run & { failure?: string }> {
    const { bench } = this;
    const { onStage, signal } = bench.options;
    onStage?.('onnx');
    const actual = await outcomeOf(bench.runOnnx(this.conversion, trial), signal);
    onStage?.('reference');
    const wanted = [...this.obstacles.keys()].filter((index) => !this.obstacles[index]);
    const values = wanted.map((index) => bench.reference.graph.outputs[index]!);
    const results = wanted.length ? await outcomeOf(bench.runReference(trial, values), signal) : [];
    if (typeof results === 'string') return { trial, actual, expected: new Map(), failure: results };
    return { trial, actual, expected: new Map(wanted.map((index, i) => [index, results[i]!])) };
  }

  /** Sizes that a model cannot take fail on one side or both, so others are tried. The best that were found count. */
  private async findRuns(maker: InputMaker): Promise<Run[]> {
    const tried = [];
    const good = [];
    for (let guess = 0; guess < (maker.varies ? GUESS_COUNT : 1) && good.length < RUNS; guess++) {
      const run = await this.run(maker.make(guess, good.length));
      tried.push(run);
      const isEmpty = run.expected.size > 0 && [...run.expected.values()].every(({ data }) => data.length === 0);
      if (!run.failure && typeof run.actual !== 'string' && !isEmpty) good.push(run);
    }
    if (good.length) return good;
    const best =
      tried.find(({ actual }) => typeof actual !== 'string') ?? tried.find(({ failure }) => !failure) ?? tried[0]!;
    if (best.failure)
      this.obstacles.forEach(
        (_, index) => (this.obstacles[index] ??= `TensorFlow.js could not run it: ${best.failure}`),
      );
    return [best];
  }

  private runFresh(trial: Trial): Promise<OnnxRun | string> {
    const run = (this.fresh ??= this.convert({})).then((fresh) => this.bench.runOnnx(fresh, trial));
    return outcomeOf(run, this.bench.options.signal);
  }

  private async checkOutput(index: number, runs: Run[]): Promise<OutputCheck> {
    const { name, type } = this.bench.report.outputs[index]!;
    const without = (verdict: OutputCheck['verdict'], reason: string): OutputCheck => ({
      name,
      verdict,
      reason,
      points: [],
    });
    const actual = runs.flatMap((run) => (typeof run.actual === 'string' ? [] : (run.actual.outputs[name] ?? [])));
    if (actual.length < runs.length) {
      const failure = typeof runs[0]!.actual === 'string' ? runs[0]!.actual : 'the model lacks this output';
      const isDamaged = !this.obstacles[index] && typeof (await this.runFresh(runs[0]!.trial)) !== 'string';
      return without(isDamaged ? 'differs' : 'unchecked', `ONNX Runtime Web could not run it: ${failure}`);
    }
    if (this.obstacles[index]) return without('unchecked', this.obstacles[index]);

    const { graph } = this.bench.reference;
    const tolerance = isFloat(type) ? toleranceFor(ancestors(graph, graph.outputs[index]!)) : 0;
    const expected = runs.map((run) => run.expected.get(index)!);
    const result = compareOutput(name, expected, actual, tolerance);
    if (result.verdict !== 'differs') return result;
    if (!isFloat(type) && actual.some(holdsWideIntegers)) {
      return { ...result, verdict: 'unchecked', reason: 'it holds large integers, and TensorFlow.js has only 32 bits' };
    }
    if (this.firstDifference) return result;

    this.bench.options.onStage?.('locate');
    const run = expected.findIndex((values, i) => difference(values, actual[i]!, tolerance).excess > 1);
    const fresh = await this.runFresh(runs[run]!.trial);
    if (typeof fresh !== 'string' && difference(fresh.outputs[name]!, actual[run]!, tolerance).excess > 1) {
      return { ...result, reason: `${result.reason}, and it is not what a fresh conversion computes` };
    }
    const culprit = await locate(this.bench, this.convert, runs[run]!.trial, graph.outputs[index]!);
    if (culprit?.excuse) return { ...result, verdict: 'unchecked', reason: culprit.excuse };
    if (culprit) this.firstDifference = culprit;
    return result;
  }
}

function conclude(
  outputs: OutputCheck[],
  runs: number,
  first: CheckResult['firstDifference'],
): Pick<CheckResult, 'verdict' | 'summary'> {
  const wrong = outputs.find(({ verdict }) => verdict === 'differs');
  if (wrong) {
    const place = first ? ` The first tensor that differs is ${first.tensor} (${first.op}).` : '';
    return { verdict: 'differs', summary: `${wrong.name} differs: ${wrong.reason}.${place}` };
  }
  const open = outputs.filter(({ verdict }) => verdict === 'unchecked');
  const unproved =
    open.find(({ reason }) => !reason?.endsWith('proves nothing')) ??
    (open.length === outputs.length ? open[0] : undefined);
  if (!unproved) {
    const subject = open.length
      ? `${outputs.length - open.length} of ${outputs.length} outputs agree`
      : 'Every output agrees';
    return {
      verdict: 'agrees',
      summary: `${subject} with TensorFlow.js in ${runs === 1 ? 'one run' : `${runs} runs`}.`,
    };
  }
  const comfort = runs ? ' The ONNX model loads and runs.' : '';
  return { verdict: 'unchecked', summary: `${unproved.name} could not be checked: ${unproved.reason}.${comfort}` };
}

export async function checkOn(platform: Platform, conversion: Conversion, options: CheckOptions): Promise<CheckResult> {
  const { report, model, externalData } = conversion;
  if (!model) throw refusal('invalid-option', 'The check needs the converted model as a Blob.');
  const forCore = conversionOptions(options);
  const given = await givenValues(report.inputs, options.values);
  try {
    if (model.size + (externalData?.data.size ?? 0) > MOST_BYTES) {
      throw refusal('too-large', `It is over ${MOST_BYTES / 1e6} MB, which is more than the two runtimes can hold.`);
    }
    options.onStage?.('load');
    const runtimes = await platform.runtimes();
    const { json, weights } = await platform.reference(forCore);
    const reference = JSON.parse(json) as Reference;
    const saved = report.state.length ? await weights.arrayBuffer() : new ArrayBuffer(0);
    const bench = new Bench(runtimes, reference, saved, report, options);
    await runtimes.loadReference(reference.graph, weights);

    const words = withRegions(reference.graph.nodes).flatMap(({ value }) => value?.strings?.slice(0, 100) ?? []);
    const fed = report.inputs.filter(
      ({ name }) => given.has(name) || !report.state.some(({ input }) => input === name),
    );
    const channels = new Map(
      report.inputs.map(({ name }, i) => [name, neededChannels(reference.graph, reference.graph.inputs[i]!)]),
    );
    const checker = new Checker(bench, conversion, (changes) => platform.convert({ ...forCore, ...changes }));
    return await checker.check(new InputMaker(fed, given, words, channels, options));
  } catch (error) {
    if (!(error instanceof ConversionError) || error.problems[0]?.code !== 'too-large') throw error;
    return { verdict: 'unchecked', summary: `The model could not be checked. ${error.message}`, outputs: [], runs: [] };
  }
}
