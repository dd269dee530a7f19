// The package in a browser. node.ts is the same API in Node, and this file's types describe both.
import { warmUp } from './browser/client.js';
import { perform } from './browser/perform.js';
import { refusal } from './errors.js';
import { namedFiles } from './files.js';
import { foundModels } from './found.js';
import { remember } from './origins.js';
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
export { safeModelName as modelName } from './names.js';
export { reportToText } from './text.js';
export type * from './types.js';
export { version } from './version.js';

/** Converts a TensorFlow model to ONNX. Rejects with a `ConversionError` that lists every problem. */
export async function convert(source: Source, options: ConvertOptions = {}): Promise<Conversion> {
  const { output, signal } = options;
  if (output != null && !(output instanceof WritableStream))
    throw refusal('invalid-option', 'In a browser, "output" must be a WritableStream.');
  const { json, outputs } = await perform('convert', source, options);
  const { model, ...others } = outputFields(outputs);
  const report = remember(JSON.parse(json) as Report, options);
  if (!output) return { model, ...others, report };
  await model!.stream().pipeTo(output, { signal });
  return { ...others, report };
}

/** Describes a model without converting it: its format, signatures, ends and ops, and what `convert` would refuse. */
export async function inspect(source: Source, options: Omit<ConvertOptions, 'output'> = {}): Promise<Inspection> {
  return JSON.parse((await perform('inspect', source, options)).json) as Inspection;
}

/**
 * Sorts files that came together, as in a drop, into models. To complete a model, call it again with that model's files
 * and the new ones: a later file replaces an earlier one of its path.
 */
export async function findModels(
  files: Iterable<File | NamedFile>,
  { signal }: Pick<ReadOptions, 'signal'> = {},
): Promise<FoundModels> {
  const named = namedFiles(files);
  return foundModels((await perform('findModels', named, { signal })).json, named);
}

/** Loads the converter ahead of its first use, for example while the user picks a file. */
export function preload(): Promise<void> {
  return warmUp();
}
