// The rows of the options form, to and from settings.
import type { GivenShape, Inspection } from 'pb2onnx';
import { valueText } from './command-line.js';
import { givenInputs, isSameTensor, listOf, recordOf, unlessEmpty, type Settings } from './settings.js';

/** An input or output as the user typed it. An empty text means "as it is". */
export interface End {
  tensor: string;
  newName: string;
  nchw: boolean;
  shape: string;
  frozenValue: string;
  type: string;
}

export interface Ends {
  inputs: End[];
  outputs: End[];
}

export const blankEnd = (tensor = ''): End => ({
  tensor,
  newName: '',
  nchw: false,
  shape: '',
  frozenValue: '',
  type: '',
});

const SIZE = String.raw`\d+|-1|\?|[A-Za-z_]\w*`;

/** For an input's `pattern`: sizes apart by commas, spaces or crosses. An unknown one is ?, -1, or a name. */
export const SHAPE_PATTERN = String.raw`\s*[\[\(]?\s*((${SIZE})(([,×\s]+|x(?=[\d?\-]))(${SIZE}))*)?,?\s*[\]\)]?\s*`;

/** As in 1x224x224x3, or 224 x 224. */
const CROSSES = /(?<!\w)(\d+|\?)(x(\d+|\?|-1))+|\sx\s/g;

function parseShape(text: string): GivenShape | null {
  if (!text.trim()) return null;
  const sizes = text.replace(CROSSES, (crossed) => crossed.replaceAll('x', ' '));
  return (sizes.match(RegExp(SIZE, 'g')) ?? []).map((size) => {
    if (/^\d/.test(size)) return Number(size);
    return /^(-1|\?|None)$/.test(size) ? -1 : size;
  });
}

const shapeText = (shape: GivenShape): string =>
  shape.map((size) => (size === null || Number(size) < 0 ? '?' : size)).join(', ') || '[]';

function parseValue(text: string): NonNullable<Settings['set']>[string] {
  try {
    return text.startsWith('[') ? (JSON.parse(text) as number[]) : text;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return text; // the package says what is wrong with it
  }
}

export function endsOf(settings: Settings, about: Inspection): Ends {
  const end = (tensor: string, newName = tensor, nchw?: readonly string[]): End => ({
    ...blankEnd(tensor),
    newName: newName === tensor ? '' : newName,
    nchw: listOf(nchw).some((name) => isSameTensor(name, tensor) || name === newName),
  });
  const frozen = Object.entries(settings.set ?? {});
  const isFrozen = (tensor: string): boolean => frozen.some(([name]) => isSameTensor(name, tensor));
  const fed = givenInputs(settings) ?? about.inputs.map(({ name }) => [name, null] as const);
  return {
    inputs: [
      ...fed
        .filter(([tensor]) => !isFrozen(tensor))
        .map(([tensor, shape], index) => ({
          ...end(tensor, settings.renameInputs?.[index], settings.inputsAsNchw),
          shape: shape ? shapeText(shape) : '',
          type: Object.entries(settings.inputTypes ?? {}).find(([name]) => isSameTensor(name, tensor))?.[1] ?? '',
        })),
      ...frozen.map(([tensor, value]) => ({ ...blankEnd(tensor), frozenValue: valueText(value) })),
    ],
    outputs: (unlessEmpty(listOf(settings.outputs)) ?? about.outputs.map(({ name }) => name)).map((tensor, index) =>
      end(tensor, settings.renameOutputs?.[index], settings.outputsAsNchw),
    ),
  };
}

const trimmed = (end: End): End => ({
  ...end,
  tensor: end.tensor.trim(),
  newName: end.newName.trim(),
  frozenValue: end.frozenValue.trim(),
});
const tensorsOf = (ends: End[]): string[] => ends.map(({ tensor }) => tensor);
const nchwOf = (ends: End[]): string[] | undefined => unlessEmpty(tensorsOf(ends.filter(({ nchw }) => nchw)));
const newNamesOf = (ends: End[]): string[] | undefined =>
  ends.some(({ newName }) => newName) ? ends.map(({ newName, tensor }) => newName || tensor) : undefined;

/** Names the ends only where they are not the ones found unasked, which keeps the command line short. */
export function settingsOf(ends: Ends, about: Inspection): Settings {
  const inputs = ends.inputs.map(trimmed).filter(({ tensor }) => tensor);
  const outputs = ends.outputs.map(trimmed).filter(({ tensor }) => tensor);
  const fed = inputs.filter(({ frozenValue }) => !frozenValue);
  const frozen = inputs.filter(({ frozenValue }) => frozenValue);
  const areFound = (list: End[], found: Inspection['inputs']): boolean =>
    list.length === found.length && list.every(({ tensor, newName }, at) => tensor === found[at]?.name && !newName);
  const keepsInputs = areFound(inputs, about.inputs) && fed.every(({ shape }) => !shape);
  return {
    inputs: keepsInputs ? undefined : Object.fromEntries(fed.map(({ tensor, shape }) => [tensor, parseShape(shape)])),
    outputs: areFound(outputs, about.outputs) ? undefined : unlessEmpty(tensorsOf(outputs)),
    set: unlessEmpty(frozen) && Object.fromEntries(frozen.map((end) => [end.tensor, parseValue(end.frozenValue)])),
    inputTypes: recordOf(fed.filter(({ type }) => type).map(({ tensor, type }) => [tensor, type])),
    renameInputs: newNamesOf(fed),
    renameOutputs: newNamesOf(outputs),
    inputsAsNchw: nchwOf(fed),
    outputsAsNchw: nchwOf(outputs),
  };
}
