// From a model and its conversion to a verdict.
import { ConversionError, refusal } from '../errors.js';
import { originOf } from '../origins.js';
import type { Conversion, ConvertOptions, Report } from '../types.js';
import { Checker, type Original } from './checker.js';
import { Failure, outcomeOf } from './failures.js';
import { REFERENCE_OF, type ReferenceName, RUNTIMES } from './formats.js';
import { type CoreGraph, elementsOf, isFloat, neededChannels, sizeOf, withRegions } from './graph.js';
import { givenValues, InputMaker } from './inputs.js';
import type { OwnFile, Standard } from './references/reference.js';
import type { Runtimes } from './runtimes.js';
import { Bench } from './trials.js';
import type { CheckOptions, CheckResult, Values } from './types.js';

/** Each runtime holds the weights more than once, in a WebAssembly memory or a heap of a few gigabytes. */
const MOST_BYTES = 600e6;
const FLOAT_TOLERANCE = 1e-3;

/** What differs between a browser and Node. */
export interface Platform {
  convert: (options: ConvertOptions) => Promise<Conversion>;
  /** TensorFlow's graph, from the core. */
  reference: (options: ConvertOptions) => Promise<{ json: string; weights: Blob }>;
  files: () => Promise<OwnFile[]>;
  runtimes: (reference: ReferenceName) => Promise<Runtimes>;
}

function conversionOptions(options: CheckOptions): ConvertOptions {
  const own = ['values', 'sizes', 'seed', 'runtimeWasm', 'onStage', 'onNodes'];
  const shared = Object.entries(options).filter(([name]) => !own.includes(name));
  const fixed = Object.entries(options.sizes ?? {}).filter(
    (entry): entry is [string, number] => typeof entry[1] === 'number',
  );
  return { ...Object.fromEntries(shared), ...(fixed.length > 0 && { sizes: Object.fromEntries(fixed) }), log: false };
}

interface Opened extends Omit<Original, 'title'> {
  /** The values that the state inputs start with. */
  state: Record<string, Values>;
}

async function openGraph(
  platform: Platform,
  runtimes: Runtimes,
  report: Report,
  options: ConvertOptions,
): Promise<Opened> {
  const { json, weights } = await platform.reference(options);
  const { graph, savedValues } = JSON.parse(json) as CoreGraph;
  if (graph.inputs.length !== report.inputs.length || graph.outputs.length !== report.outputs.length) {
    const message = 'With these options the model has other inputs or outputs than the conversion.';
    throw refusal('invalid-option', message, 'Give the check the options that the conversion was made with.');
  }
  const bytes = report.state.length ? await weights.arrayBuffer() : new ArrayBuffer(0);
  const state = savedValues.flatMap((saved, i) =>
    saved ? [[report.inputs[i]!.name, { shape: saved.shape, data: elementsOf(saved, bytes).slice() }] as const] : [],
  );
  const types = report.outputs.map(({ type }) => type);
  const standards = await runtimes.openReference('graph', { graph, weights, types });
  return { graph, standards, state: Object.fromEntries(state) };
}

async function openFiles(
  platform: Platform,
  runtimes: Runtimes,
  report: Report,
  { set = {}, signal }: ConvertOptions,
): Promise<Opened> {
  const name = REFERENCE_OF[report.format];
  const zeros = report.inputs
    .filter((input) => report.state.some((state) => state.input === input.name))
    .map(({ name: input, shape: sizes }) => {
      const shape = (sizes ?? []).map((size) => (typeof size === 'number' ? size : 1));
      return [input, { shape, data: new Float32Array(sizeOf(shape)) }] as const;
    });
  const opened = (standards: Standard[]): Opened => ({ standards, state: Object.fromEntries(zeros) });
  const without = (obstacle: string): Opened => opened(report.outputs.map(() => ({ obstacle })));
  if (!name) return without('no other runtime here reads this format');
  const { title } = RUNTIMES[name];
  if (Object.keys(set).length) return without(`${title} reads the file as it is, with no frozen input`);
  const model = { files: await platform.files(), report: { ...report, rewrites: [] } };
  const standards = await outcomeOf(runtimes.openReference(name, model), signal);
  if (standards instanceof Failure) return { ...opened(report.outputs.map(() => ({}))), failure: standards };
  return opened(
    standards.map((standard, i) => ({
      tolerance: isFloat(report.outputs[i]!.type) ? FLOAT_TOLERANCE : 0,
      ...standard,
    })),
  );
}

/** Lone numbers that may steer a loop, such as the step between the scales of an image pyramid. */
function loopSettings({ inputs, state, after }: Report): string[] {
  const settings = inputs.filter(
    ({ type, shape, exampleValue }) => isFloat(type) && shape?.length === 0 && exampleValue === undefined,
  );
  const names = settings.map(({ name }) => name).filter((name) => !state.some(({ input }) => input === name));
  return 'Loop' in after.ops ? names : [];
}

function notChecked(why: string): CheckResult {
  return { verdict: 'unchecked', summary: `The model could not be checked. ${why}`, outputs: [], runs: [] };
}

export async function checkOn(platform: Platform, conversion: Conversion, options: CheckOptions): Promise<CheckResult> {
  const { report, model, externalData } = conversion;
  if (!model) {
    const hint = 'Convert without a stream as `output`, or add the model to the conversion as a Blob.';
    throw refusal('invalid-option', 'The check needs the converted model.', hint);
  }
  const forCore = { ...originOf(report)?.options, ...conversionOptions(options) };
  const given = await givenValues(report.inputs, options.values);
  const settings = loopSettings(report).filter((input) => !given.has(input));
  if (settings.length) {
    return notChecked(
      `Give your own values for ${settings.join(' and ')}: with arbitrary ones its loop might never end.`,
    );
  }
  const name = REFERENCE_OF[report.format];
  try {
    if (model.size + (externalData?.data.size ?? 0) > MOST_BYTES) {
      throw refusal('too-large', `It is over ${MOST_BYTES / 1e6} MB, which is more than the two runtimes can hold.`);
    }
    options.onStage?.('load');
    const runtimes = await platform.runtimes(name ?? 'graph');
    const { state, ...original } = await (name === 'graph' ? openGraph : openFiles)(
      platform,
      runtimes,
      report,
      forCore,
    );
    const { graph } = original;
    const words = withRegions(graph?.nodes ?? []).flatMap(({ value }) => value?.strings?.slice(0, 100) ?? []);
    const plain = forCore.inputTypes
      ? await platform.convert({ ...forCore, inputTypes: undefined, target: undefined })
      : conversion;
    const types = plain.report.inputs.map(({ type }) => type);
    // Values that both types hold.
    const drawn = report.inputs.map((input, i) => (isFloat(types[i]!) ? input : { ...input, type: types[i]! }));
    const fed = drawn.filter((input) => given.has(input.name) || !(input.name in state));
    const channels = new Map(
      report.inputs.map((input, i) => [input.name, graph && neededChannels(graph, graph.inputs[i]!)]),
    );
    const checker = new Checker(
      new Bench(runtimes, report, options, state, types),
      { ...original, title: name && RUNTIMES[name].title },
      conversion,
      (changes) => platform.convert({ ...forCore, ...changes }),
      new InputMaker(fed, given, words, channels, options),
    );
    return await checker.check();
  } catch (error) {
    if (!(error instanceof ConversionError) || error.problems[0]?.code !== 'too-large') throw error;
    return notChecked(error.message);
  }
}
