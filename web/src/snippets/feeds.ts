// What a snippet feeds a model, in any language.
import type { Conversion, TensorInfo } from 'pb2onnx';

import { stateFileName } from '../format.js';

// JSON's strings are also Python's and JavaScript's, and no name can end one, or a comment, early.
export const literal = (value: unknown): string =>
  JSON.stringify(value).replace(/[\u2028\u2029]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);

export interface Feed {
  name: string;
  type: string;
  /** As code, in either language: a number, or an item of `given`. */
  sizes: string[];
  /** For all its elements, as code too; none for zeros. */
  value?: string;
  /** The `.npy` file with its saved value, if it is state. */
  file?: string;
  /** For a comment. */
  remark: string;
}

export interface Feeds {
  feeds: Feed[];
  /** The sizes and settings that the user must give, since the model does not tell what suits it. */
  unknown: string[];
}

function remarkOn({ shape }: TensorInfo): string {
  if (!shape) return 'its rank is unknown: give its shape';
  const axes = shape.flatMap((size, axis) => (typeof size === 'number' ? [] : [axis]));
  return axes.length ? `${axes.length > 1 ? 'axes' : 'axis'} ${axes.join(', ')} may vary` : '';
}

/** State inputs have defaults unless their values came as files, which are in the order of the inputs. */
export function feedsOf(fileName: string, { report, state: files = [] }: Conversion): Feeds {
  const state = report.inputs.filter(({ name }) => report.state.some(({ input }) => input === name));
  const unknown = new Set<string>();
  const ask = (name: string): string => {
    unknown.add(name);
    return `given[${literal(name)}]`;
  };
  const feeds = report.inputs
    .filter((input) => files.length || !state.includes(input))
    .map((input): Feed => {
      const { name, type, shape, exampleShape, exampleValue } = input;
      const saved = files[state.indexOf(input)];
      if (saved) return { name, type, sizes: [], file: stateFileName(fileName, saved.name), remark: '' };
      const sizes = (shape ?? [1]).map((size, axis) => {
        const known = typeof size === 'number' ? size : exampleShape?.[axis];
        return typeof known === 'number' ? String(known) : ask(String(size));
      });
      // A lone number may be a loop's step, with which 0 would fail or never end.
      const maySteer =
        exampleValue === undefined && shape?.length === 0 && type.includes('float') && 'Loop' in report.after.ops;
      const example = exampleValue ? String(exampleValue) : undefined;
      const value = maySteer ? ask(name) : example;
      return { name, type, sizes, value, remark: remarkOn(input) };
    });
  return { feeds, unknown: [...unknown] };
}
