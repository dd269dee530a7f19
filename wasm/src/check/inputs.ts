// The values that both runtimes are given.
import { parse } from 'npyjs';

import { messageOf, refusal } from '../errors.js';
import type { TensorInfo } from '../types.js';
import { isFloat, sizeOf } from './graph.js';
import type { CheckOptions, Values } from './types.js';

const MOST_ELEMENTS = 2 ** 26;

/**
 * Tried in turn until two run: the report's example, odd sizes, and then what strict or hungry models need. The example
 * comes again, for a model that takes nothing else.
 */
const GUESSES = [
  { batch: 1, length: 32, isExample: true },
  { batch: 2, length: 37 },
  { batch: 2, length: 64 },
  { batch: 1, length: 128 },
  { batch: 1, length: 32, isExample: true },
  { batch: 1, length: 256 },
  { batch: 100, length: 32 }, // the first axis is time
  { batch: 131, length: 32 },
  { batch: 3, length: 3 },
  { batch: 4, length: 4 },
  { batch: 1, length: 1 },
];
export const GUESS_COUNT = GUESSES.length;

export interface Trial {
  feeds: Record<string, Values>;
  sizes: Record<string, number>;
}

function seeded(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) / 2 ** 24;
  };
}

async function readNpy(name: string, file: Blob | ArrayBuffer | Uint8Array): Promise<Values> {
  try {
    const { data, shape, dtype, fortranOrder } = parse(await new Blob([file as BlobPart]).arrayBuffer());
    const elements = data as unknown as ArrayLike<number | bigint | string>;
    if (dtype.startsWith('c') || elements.length !== sizeOf(shape)) throw new Error('it is complex, or cut short');
    const values = {
      shape,
      data: dtype.startsWith('U') ? Array.from(elements, String) : Float64Array.from(elements, Number),
    };
    return fortranOrder ? transposed({ ...values, shape: shape.toReversed() }, [...shape.keys()].reverse()) : values;
  } catch (error) {
    throw refusal('invalid-option', `The values for ${name} cannot be read as a .npy file: ${messageOf(error)}.`);
  }
}

export async function givenValues(
  inputs: TensorInfo[],
  given: CheckOptions['values'] = {},
): Promise<Map<string, Values>> {
  const read = new Map<string, Values>();
  for (const [name, source] of Object.entries(given)) {
    const input = inputs.find((info) => info.name === name || info.name === `${name}:0`);
    if (!input) {
      throw refusal(
        'invalid-option',
        `The model has no input ${name}.`,
        `It has ${inputs.map((info) => info.name).join(', ')}.`,
      );
    }
    const values = 'shape' in source ? source : await readNpy(name, source);
    const fits = (size: number | string, axis: number): boolean =>
      typeof size === 'string' || size === values.shape[axis];
    if (input.shape && (input.shape.length !== values.shape.length || !input.shape.every(fits))) {
      throw refusal('invalid-option', `${name} needs the shape [${input.shape.join()}], not [${values.shape.join()}].`);
    }
    read.set(input.name, values);
  }
  return read;
}

export function transposed({ shape, data }: Values, order: number[]): Values {
  const strides = order.map((axis) => sizeOf(shape.slice(axis + 1)));
  const sizes = order.map((axis) => shape[axis]!);
  const elementAt = (_: unknown, index: number): number | string => {
    let from = 0;
    for (let axis = sizes.length - 1; axis >= 0; index = Math.floor(index / sizes[axis--]!)) {
      from += (index % sizes[axis]!) * strides[axis]!;
    }
    return data[from]!;
  };
  return { shape: sizes, data: Array.from({ length: data.length }, elementAt) as number[] | string[] };
}

/** Makes the inputs of each attempt. `words` are the graph's own strings, so that its tables find some. */
export class InputMaker {
  constructor(
    private readonly inputs: TensorInfo[],
    private readonly given: Map<string, Values>,
    private readonly words: string[],
    /** By input: what the model seems to need of its last axis. */
    private readonly channels: Map<string, number | undefined>,
    private readonly options: CheckOptions,
  ) {}

  /** Whether a further run would be given anything new. */
  get varies(): boolean {
    return this.inputs.some(({ name }) => !this.given.has(name));
  }

  /** The unknown sizes that the user has not given. */
  get freeSizes(): string[] {
    const sizes = this.inputs.flatMap(({ name, shape }) => (this.given.has(name) ? [] : (shape ?? [])));
    return [...new Set(sizes.filter((size) => typeof size === 'string'))].filter((size) => !this.chosen(size).length);
  }

  get hasFreeRank(): boolean {
    return this.inputs.some(({ name, shape }) => !shape && !this.given.has(name));
  }

  make(guess: number, run: number): Trial {
    const trial: Trial = { feeds: {}, sizes: {} };
    for (const { name, shape } of this.inputs) {
      shape?.forEach((size, axis) => {
        if (typeof size === 'string' && this.given.has(name)) trial.sizes[size] = this.given.get(name)!.shape[axis]!;
      });
    }
    const random = seeded((this.options.seed ?? 1) + 1000 * guess);
    for (const input of this.inputs) {
      const shape = this.shapeOf(input, guess, run, trial.sizes);
      trial.feeds[input.name] = this.given.get(input.name) ?? this.valuesOf(input, shape, run, random);
    }
    return trial;
  }

  private chosen(size: string): number[] {
    return [this.options.sizes?.[size] ?? []].flat();
  }

  private shapeOf(
    { name, shape, exampleShape }: TensorInfo,
    guess: number,
    run: number,
    sizes: Trial['sizes'],
  ): number[] {
    const { batch, length, isExample } = GUESSES[guess]!;
    const result = (shape ?? [batch, length]).map((size, axis, { length: rank }) => {
      if (typeof size === 'number') return size;
      const chosen = this.chosen(size);
      // A volume of the full length on every axis would take minutes.
      const plausible = rank > 4 ? Math.ceil(length / 2) : length;
      const isBatch = axis === 0 && (rank > 1 || guess < 2);
      const isColour = axis === 3 && rank === 4;
      const isChannels = axis === rank - 1 && rank > 2 && length > 4;
      const example = isExample || isChannels ? exampleShape?.[axis] : undefined;
      const needed = axis === rank - 1 && length > 4 ? this.channels.get(name) : undefined;
      return (sizes[size] ??=
        chosen[run] ??
        chosen.at(-1) ??
        example ??
        needed ??
        (isBatch ? batch : isColour ? Math.min(3, length) : plausible));
    });
    if (!result.every((size) => Number.isInteger(size) && size >= 0) || sizeOf(result) > MOST_ELEMENTS) {
      throw refusal('too-large', `${name} would have the shape [${result.join()}], which the check cannot hold.`);
    }
    return result;
  }

  private valuesOf({ type, exampleValue }: TensorInfo, shape: number[], run: number, random: () => number): Values {
    const length = sizeOf(shape);
    const pick = (count: number): number => Math.floor(random() * count);
    if (type === 'string') {
      const words = [...this.words, 'a', 'the', '1'];
      return { shape, data: Array.from({ length }, () => words[pick(words.length)]!) };
    }
    if (exampleValue !== undefined) return { shape, data: new Float64Array(length).fill(exampleValue) };
    const next = (): number => {
      // Multiples of 1/256 are exact in every floating type. The first run suits logarithms, the second has both signs.
      if (isFloat(type))
        return type === 'float32'
          ? Math.fround(run ? 2 * random() - 1 : random())
          : (pick(256) - (run ? 128 : 0)) / 256;
      if (type === 'bool' || type === 'uint8') return pick(type === 'bool' ? 2 : 256);
      // A few integers are mostly sizes; many are indices or masks.
      return length <= 4 ? 1 + pick(7) : pick(run ? 2 : 8);
    };
    return { shape, data: Float64Array.from({ length }, next) };
  }
}
