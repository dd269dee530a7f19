// The options of a conversion that are plain data, and so can stand in an attribute, an address or a message.
import { ConversionError } from 'pb2onnx';
import type { ConvertOptions, Cut, GivenShape, OptionsPatch } from 'pb2onnx';

export type Settings = Omit<ConvertOptions, 'onProgress' | 'signal' | 'output'>;

export const invalidOption = (message: string): ConversionError =>
  new ConversionError([{ code: 'invalid-option', message }]);

export function settingsFrom(value: unknown): Settings {
  if (typeof value !== 'object' || !value || Array.isArray(value)) {
    throw invalidOption('The options must be a JSON object, such as {"opset": 13}.');
  }
  return Object.fromEntries(Object.entries(value).filter(([key]) => !['onProgress', 'signal', 'output'].includes(key)));
}

export function parseSettings(json: string | null): Settings {
  try {
    return settingsFrom(JSON.parse(json ?? '{}'));
  } catch (error) {
    if (error instanceof SyntaxError) return settingsFrom(json);
    throw error;
  }
}

/** An address may have given something other than a list. */
export const listOf = (value: readonly string[] | undefined): string[] => [value ?? []].flat();

export const unlessEmpty = <T>(list: T[]): T[] | undefined => (list.length ? list : undefined);

export const recordOf = <T>(entries: (readonly [string, T])[]): Record<string, T> | undefined =>
  entries.length ? Object.fromEntries(entries) : undefined;

/** The named inputs, each with its given shape. */
export function givenInputs({ inputs }: Settings): [string, GivenShape | null][] | undefined {
  if (!inputs) return undefined;
  if (Array.isArray(inputs) || typeof inputs !== 'object') return listOf(inputs).map((name) => [name, null]);
  return Object.entries(inputs).map(([name, shape]) => [name, Array.isArray(shape) ? shape : null]);
}

export const isSameTensor = (a: string, b: string): boolean => a === b || a === `${b}:0` || b === `${a}:0`;

/** What was said of an end stays, if the end does. */
function carried(before: string[], after: string[], newNames?: readonly string[], nchw?: readonly string[]) {
  const newName = (name: string): string => newNames?.[before.findIndex((old) => isSameTensor(old, name))] ?? name;
  const stays = (name: string): boolean => after.some((kept) => isSameTensor(kept, name) || newName(kept) === name);
  return {
    stays,
    newNames: after.some((name) => newName(name) !== name) ? after.map(newName) : undefined,
    nchw: unlessEmpty(listOf(nchw).filter(stays)),
  };
}

function withInputs(settings: Settings, names: string[]): Settings {
  const given = givenInputs(settings) ?? [];
  const before = given.map(([name]) => name);
  const { stays, newNames, nchw } = carried(before, names, settings.renameInputs, settings.inputsAsNchw);
  return {
    ...settings,
    inputs: Object.fromEntries(
      names.map((name) => [name, given.find(([old]) => isSameTensor(old, name))?.[1] ?? null]),
    ),
    renameInputs: newNames,
    inputsAsNchw: nchw,
    inputTypes: recordOf(Object.entries(settings.inputTypes ?? {}).filter(([name]) => stays(name))),
  };
}

function withOutputs(settings: Settings, outputs: string[]): Settings {
  const { newNames, nchw } = carried(listOf(settings.outputs), outputs, settings.renameOutputs, settings.outputsAsNchw);
  return { ...settings, outputs, renameOutputs: newNames, outputsAsNchw: nchw };
}

export const withCut = (settings: Settings, cut: Cut): Settings =>
  withOutputs(withInputs(settings, cut.inputs), cut.outputs);

export function withPatch(settings: Settings, { outputs, set, ...others }: OptionsPatch): Settings {
  let result: Settings = { ...settings, ...others };
  if (outputs) result = withOutputs(result, outputs);
  if (!set) return result;
  const fed = givenInputs(result)?.filter(([name]) => !Object.keys(set).some((frozen) => isSameTensor(frozen, name)));
  if (fed)
    result = withInputs(
      result,
      fed.map(([name]) => name),
    );
  return { ...result, set: { ...result.set, ...set } };
}

/** Another signature has other ends, so what was said of the old ones goes. */
export function withSignature(settings: Settings, signature: string): Settings {
  const cleared = withCut(settings, { inputs: [], outputs: [] });
  return { ...cleared, inputs: undefined, outputs: undefined, set: undefined, sizes: undefined, signature };
}
