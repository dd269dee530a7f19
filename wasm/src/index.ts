// The package in a browser. node.ts is the same API in Node, and this file's types describe both.
import { warmUp } from './browser/client.js';
import { perform } from './browser/perform.js';
import { refusal } from './errors.js';
import { outputFields } from './outputs.js';
import type {
  Conversion,
  ConvertOptions,
  FoundModels,
  Inspection,
  NamedFile,
  ReadOptions,
  Report,
  Source,
} from './types.js';

export { download } from './download.js';
export { ConversionError } from './errors.js';
export { reportToText } from './text.js';
export type * from './types.js';
export { version } from './version.js';

/** Converts a TensorFlow model to ONNX. Rejects with a `ConversionError` that lists every problem. */
export async function convert(source: Source, options: ConvertOptions = {}): Promise<Conversion> {
  const { output, signal } = options;
  if (typeof output === 'string') throw refusal('invalid-option', 'In a browser, "output" must be a WritableStream.');
  const { json, outputs } = await perform('convert', source, options);
  const { model, ...others } = outputFields(outputs);
  const report = JSON.parse(json) as Report;
  if (!output) return { model, ...others, report };
  await model!.stream().pipeTo(output, { signal });
  return { ...others, report };
}

/** Describes a model without converting it: its format, signatures, ends and ops, and what `convert` would refuse. */
export async function inspect(source: Source, options: ReadOptions = {}): Promise<Inspection> {
  return JSON.parse((await perform('inspect', source, options)).json) as Inspection;
}

/**
 * Sorts files that came together, as in a drop, into models. To complete a model, call it again with that model's files
 * and the new ones: a later file replaces an earlier one of its path.
 */
export declare function findModels(
  files: Iterable<File | NamedFile>,
  options?: Pick<ReadOptions, 'signal'>,
): Promise<FoundModels>;

/** Loads the converter ahead of its first use, for example while the user picks a file. */
export function preload(): Promise<void> {
  return warmUp();
}
