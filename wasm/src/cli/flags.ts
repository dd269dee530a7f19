// From the command line's words to what should be done. The flags are tf2onnx's, and a few more.
import path from 'node:path';
import { parseArgs } from 'node:util';

import { decodedPath } from '../addresses.js';
import { modelName, safeModelName } from '../names.js';
import type { ConvertOptions, GivenShape, Target } from '../types.js';

export const STANDARD_OUTPUT = '/dev/stdout';

export class UsageError extends Error {}

export interface Command {
  action: 'convert' | 'inspect';
  source: string;
  output: string;
  report?: string;
  verbose: boolean;
  quiet: boolean;
  json: boolean;
  options: ConvertOptions;
  /** With --check: .npy files by the input's name, and values for unknown sizes. */
  check?: { inputs: Record<string, string>; sizes: Record<string, number[]> };
  /** Sentences about flags that were given and change nothing. */
  notes: string[];
}

const text = { type: 'string' } as const;
const texts = { type: 'string', multiple: true } as const;
const flag = { type: 'boolean' } as const;

// tf2onnx mixes dashes and underscores. Either will do for any flag, and the names here have dashes.
const FLAGS = {
  graphdef: text,
  input: text,
  'saved-model': text,
  checkpoint: text,
  tflite: text,
  tfjs: text,
  keras: text,
  model: text,
  output: { ...text, short: 'o' },
  report: text,
  opset: text,
  target: texts,
  size: texts,
  'input-type': texts,
  metadata: texts,
  tag: texts,
  'signature-def': text,
  'concrete-function': text,
  inputs: texts,
  outputs: texts,
  set: texts,
  'use-default': texts,
  'ignore-default': texts,
  'use-graph-names': flag,
  dequantize: flag,
  'rename-inputs': texts,
  'rename-outputs': texts,
  'inputs-as-nchw': texts,
  'outputs-as-nchw': texts,
  'custom-ops': texts,
  'extra-opset': texts,
  'continue-on-error': flag,
  'large-model': flag,
  weights: text,
  'state-inputs': text,
  'skip-rewrites': texts,
  check: flag,
  'check-input': texts,
  'check-size': texts,
  json: flag,
  verbose: { ...flag, short: 'v' },
  quiet: { ...flag, short: 'q' },
  help: { ...flag, short: 'h' },
  version: flag,

  'fold-const': flag,
  debug: flag,
  'load-op-libraries': text,
  'output-frozen-graph': text,
} as const;

type Values = ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>['values'];
type Sentences = Partial<Record<keyof typeof FLAGS, string>>;

const IGNORED: Sentences = {
  'fold-const': '--fold_const is ignored: constants are always folded.',
  debug: '--debug is ignored: -v prints every rewrite, and --report FILE saves them.',
  'load-op-libraries':
    '--load_op_libraries is ignored: no TensorFlow runs here. --custom-ops passes your own ops through.',
};

const IMPOSSIBLE: Sentences = {
  'output-frozen-graph': '--output_frozen_graph is not supported: no frozen graph is made on the way to ONNX.',
};

function sentencesFor(values: Values, sentences: Sentences): string[] {
  return Object.entries(sentences).flatMap(([name, sentence]) => (name in values ? [sentence] : []));
}

/** Splits at the commas outside brackets. A flag may also be repeated. */
function list(words: string[] | undefined): string[] | undefined {
  return words
    ?.flatMap((word) => word.split(/,(?![^[]*\])/))
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

function wholeNumber(word: string, flagName: string): number {
  if (/^-?\d{1,15}$/.test(word.trim())) return Number(word);
  throw new UsageError(`${flagName} needs a whole number, not "${word}".`);
}

function inputWithShape(item: string): [string, GivenShape | null] {
  const [, name, sizes] = /^(.+)\[([^[]*)\]$/.exec(item) ?? [];
  if (name === undefined) return [item, null];
  const size = (word: string): number | string => {
    if (/^(\?|None)$/.test(word)) return -1;
    return /^[\p{L}_]/u.test(word) ? word : wholeNumber(word, `The shape of ${name}`);
  };
  return [name.trim(), list([sizes!])!.map(size)];
}

function assignment(item: string, usage: string): [string, string] {
  const at = item.indexOf('=');
  if (at < 1) throw new UsageError(`${usage}, not "${item}".`);
  return [item.slice(0, at), item.slice(at + 1)];
}

function namedSize(item: string): [string, number] {
  const [name, size] = assignment(item, '--size needs NAME=N, such as batch=1');
  return [name, wholeNumber(size, '--size')];
}

/** tf2onnx's targets that are none here. */
const isForeignTarget = (name: string): boolean => ['rs4', 'rs5', 'rs6', 'caffe2', 'nhwc'].includes(name);

/** The core checks the name. */
function targetFrom(values: Values): Target | undefined {
  const names = [...new Set(list(values.target))].filter((name) => !isForeignTarget(name));
  if (names.length > 1) throw new UsageError(`--target takes one runtime, not ${names.join(' and ')}.`);
  return names[0] as Target | undefined;
}

function weightType(word: string | undefined): ConvertOptions['weights'] {
  if (word === undefined || word === 'float32' || word === 'float16' || word === 'int8') return word;
  throw new UsageError(`--weights is "float32", "float16" or "int8", not "${word}".`);
}

function customOp(item: string): [string, string | null] {
  const [op, domain] = item.split(':');
  return [op!, domain || null];
}

function extraOpset(item: string): [string, number] {
  const [domain, version] = item.split(':');
  if (!domain || !version)
    throw new UsageError(`--extra_opset needs DOMAIN:VERSION, such as com.microsoft:1, not "${item}".`);
  return [domain, wholeNumber(version, '--extra_opset')];
}

function record<Value>(
  items: string[] | undefined,
  entry: (item: string) => [string, Value],
): Record<string, Value> | undefined {
  return items && Object.fromEntries(items.map(entry));
}

function optionsFrom(values: Values): ConvertOptions {
  const stateInputs = values['state-inputs'];
  if (stateInputs !== undefined && stateInputs !== 'optional' && stateInputs !== 'required') {
    throw new UsageError(`--state-inputs is "optional" or "required", not "${stateInputs}".`);
  }
  return {
    model: values.model,
    tags: list(values.tag),
    signature: values['signature-def'],
    concreteFunction: values['concrete-function']
      ? wholeNumber(values['concrete-function'], '--concrete_function')
      : undefined,
    inputs: record(list(values.inputs), inputWithShape),
    outputs: list(values.outputs),
    set: record(values.set, (item) => assignment(item, '--set needs NAME=VALUE, such as keep_prob=1.0')),
    useDefault: list(values['use-default']),
    ignoreDefault: list(values['ignore-default']),
    useGraphNames: values['use-graph-names'],
    dequantize: values.dequantize,
    opset: values.opset === undefined ? undefined : wholeNumber(values.opset, '--opset'),
    target: targetFrom(values),
    sizes: record(list(values.size), namedSize),
    inputTypes: record(list(values['input-type']), (item) =>
      assignment(item, '--input-type needs NAME=TYPE, such as image=float32'),
    ),
    metadata: record(values.metadata, (item) => assignment(item, '--metadata needs KEY=VALUE, such as license=MIT')),
    renameInputs: list(values['rename-inputs']),
    renameOutputs: list(values['rename-outputs']),
    inputsAsNchw: list(values['inputs-as-nchw']),
    outputsAsNchw: list(values['outputs-as-nchw']),
    customOps: record(list(values['custom-ops']), customOp),
    extraOpsets: record(list(values['extra-opset']), extraOpset),
    continueOnError: values['continue-on-error'],
    weights: weightType(values.weights),
    largeModel: values['large-model'],
    stateInputs,
    skipRewrites: list(values['skip-rewrites']),
    log: values.verbose === true || values.report !== undefined,
  };
}

function checkFrom(values: Values): Command['check'] {
  const inputs = record(values['check-input'], (item) => assignment(item, '--check-input needs NAME=FILE.npy'));
  const sizes = record(values['check-size'], (item) => {
    const [name, numbers] = assignment(item, '--check-size needs NAME=N or NAME=N,M');
    return [name, numbers.split(',').map((word) => wholeNumber(word, '--check-size'))];
  });
  return values.check || inputs || sizes ? { inputs: inputs ?? {}, sizes: sizes ?? {} } : undefined;
}

/** The model's name with `.onnx`, in the current folder. A model whose file has its format's usual name is named by its folder. */
function defaultOutput(source: string): string {
  if (!/^https?:\/\//i.test(source)) return `${modelName(path.resolve(source).split(path.sep))}.onnx`;
  return `${safeModelName(decodedPath(source.replace(/[?#].*/s, '')))}.onnx`;
}

function parseWords(words: string[]): { values: Values; positionals: string[] } {
  const args = words.map((word) => word.replace(/^--\w[\w-]*/, (name) => name.replaceAll('_', '-')));
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    const sentence = (error as Error).message.split(/\.\s/)[0]!.replace(/\.$/, '');
    throw new UsageError(`${sentence}. "pb2onnx --help" lists the flags.`);
  }
}

export function parseCommand(words: string[]): Command | 'help' | 'version' {
  const { values, positionals } = parseWords(words);
  if (values.help) return 'help';
  if (values.version) return 'version';
  const [impossible] = sentencesFor(values, IMPOSSIBLE);
  if (impossible) throw new UsageError(impossible);

  const action = positionals[0] === 'inspect' ? 'inspect' : 'convert';
  const named = [
    values.graphdef,
    values.input,
    values['saved-model'],
    values.checkpoint,
    values.tflite,
    values.tfjs,
    values.keras,
  ];
  const sources = [...named, ...positionals.slice(action === 'inspect' ? 1 : 0)].filter((word) => word !== undefined);
  const [source] = sources;
  if (!source) throw new UsageError('Name a model, as in "pb2onnx model.pb". "pb2onnx --help" lists the flags.');
  if (sources.length > 1)
    throw new UsageError(`Name one model, not ${sources.join(' and ')}. The output goes after --output.`);
  if (values.json && action !== 'inspect')
    throw new UsageError('--json is for "pb2onnx inspect". Use --report FILE here.');

  const { verbose = false, quiet = false, json = false } = values;
  const output = values.output === '-' ? STANDARD_OUTPUT : (values.output ?? defaultOutput(source));
  const report = values.report === '-' ? STANDARD_OUTPUT : values.report;
  if (output === '' || report === '') throw new UsageError('--output and --report need the name of a file.');
  if (report !== undefined && [output, source].some((other) => path.resolve(other) === path.resolve(report))) {
    throw new UsageError('--report needs a file of its own.');
  }
  const foreignTargets = list(values.target)?.filter(isForeignTarget) ?? [];
  const notes = [
    ...sentencesFor(values, IGNORED),
    ...foreignTargets.map((name) => `--target ${name} is ignored: "pb2onnx --help" lists the runtimes.`),
  ];
  return {
    action,
    source,
    output,
    report,
    verbose,
    quiet,
    json,
    options: optionsFrom(values),
    check: checkFrom(values),
    notes,
  };
}
