// The options of a conversion that are plain data, and so can stand in an attribute, an address or a message.
import type { ConvertOptions, Cut, GivenShape } from 'pb2onnx';

export type Settings = Omit<ConvertOptions, 'onProgress' | 'signal' | 'output'>;

export function settingsFrom(value: unknown): Settings {
  if (typeof value !== 'object' || !value || Array.isArray(value)) {
    throw new TypeError('The options must be an object, such as {"opset": 13}.');
  }
  return Object.fromEntries(Object.entries(value).filter(([key]) => !['onProgress', 'signal', 'output'].includes(key)));
}

export function parseSettings(json: string | null): Settings {
  try {
    return settingsFrom(JSON.parse(json ?? '{}'));
  } catch {
    throw new TypeError('The options must be a JSON object, such as {"opset": 13}.');
  }
}

const END_SETTINGS = ['inputs', 'outputs', 'renameInputs', 'renameOutputs', 'inputsAsNchw', 'outputsAsNchw'] as const;

function withoutEnds(settings: Settings): Settings {
  const rest = { ...settings };
  for (const key of END_SETTINGS) delete rest[key];
  return rest;
}

export const withCut = (settings: Settings, cut: Cut): Settings => ({ ...withoutEnds(settings), ...cut });

/** Another signature has other ends, so what was said of the old ones goes. */
export const withSignature = (settings: Settings, signature: string): Settings => ({
  ...withoutEnds(settings),
  set: undefined,
  signature,
});

/** The named inputs, each with its given shape. */
export function givenInputs({ inputs }: Settings): [string, GivenShape | null][] | undefined {
  if (!inputs) return undefined;
  return Symbol.iterator in inputs ? inputs.map((name) => [name, null]) : Object.entries(inputs);
}
