// What a snippet feeds a model, in any language.
import type { Conversion, TensorInfo } from 'pb2onnx';

// JSON's strings are also Python's and JavaScript's, and no name can end one, or a comment, early.
export const literal = (value: unknown): string =>
  JSON.stringify(value).replace(/[\u2028\u2029]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);

export interface Feed {
  name: string;
  type: string;
  /** As code, in either language: a number, or an item of `sizes`. */
  sizes: string[];
  /** For all its elements. */
  value: number;
  /** The `.npy` file with its saved value, if it is state. */
  file?: string;
  /** For a comment. */
  remark: string;
}

export interface Feeds {
  feeds: Feed[];
  /** The sizes that the user must give, since the model does not tell what suits it. */
  unknown: string[];
}

function remarkOn({ shape }: TensorInfo): string {
  if (!shape) return 'its rank is unknown: give its shape';
  const axes = shape.flatMap((size, axis) => (typeof size === 'number' ? [] : [axis]));
  return axes.length ? `${axes.length > 1 ? 'axes' : 'axis'} ${axes.join(', ')} may vary` : '';
}

/** State inputs have defaults unless their values came as files, which are in the order of the inputs. */
export function feedsOf({ report, state: files = [] }: Conversion): Feeds {
  const state = report.inputs.filter(({ name }) => report.state.some(({ input }) => input === name));
  const unknown = new Set<string>();
  const feeds = report.inputs
    .filter((input) => files.length || !state.includes(input))
    .map((input): Feed => {
      const { name, type, shape, exampleShape, exampleValue: value = 0 } = input;
      const file = files[state.indexOf(input)]?.name;
      if (file) return { name, type, sizes: [], value, file, remark: '' };
      const sizes = (shape ?? [1]).map((size, axis) => {
        const known = typeof size === 'number' ? size : exampleShape?.[axis];
        if (typeof known === 'number') return String(known);
        unknown.add(String(size));
        return `sizes[${literal(size)}]`;
      });
      return { name, type, sizes, value, remark: remarkOn(input) };
    });
  return { feeds, unknown: [...unknown] };
}
