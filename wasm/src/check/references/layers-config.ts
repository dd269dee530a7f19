// A Keras configuration as TensorFlow.js reads it, if that computes what this Keras does. It passes over the settings
// that it lacks in silence, so only what is listed here gets to it.
import { words } from '../departures.js';
import { insist } from '../failures.js';

export type Config = Record<string, unknown>;

export interface LayerEntry {
  class_name: string;
  name?: string;
  config: Config;
  inbound_nodes?: unknown[];
}

/** Who wrote the file. */
export type Writer = 'keras2' | 'keras3' | 'tfjs';

const LAYERS = words(`
  Sequential Functional Model InputLayer Dense Activation Embedding Flatten Reshape Permute RepeatVector Rescaling
  Dropout SpatialDropout1D SpatialDropout2D GaussianNoise GaussianDropout AlphaDropout
  Conv1D Conv2D Conv3D DepthwiseConv2D SeparableConv2D Conv2DTranspose ZeroPadding2D Cropping2D UpSampling2D
  MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D AveragePooling2D AveragePooling3D
  GlobalMaxPooling1D GlobalMaxPooling2D GlobalAveragePooling1D GlobalAveragePooling2D
  BatchNormalization LayerNormalization ReLU LeakyReLU PReLU ELU ThresholdedReLU Softmax
  Add Multiply Average Maximum Minimum Concatenate Dot SimpleRNN LSTM GRU Bidirectional TimeDistributed`);

const ACTIVATIONS = words('linear relu relu6 elu selu sigmoid tanh softplus softsign softmax swish silu gelu mish');

/** TensorFlow.js ignores these, or has other equations for any other value. */
const USUAL: Config = {
  data_format: 'channels_last',
  groups: 1,
  output_padding: null,
  keepdims: false,
  mask_zero: false,
  stateful: false,
  time_major: false,
  reset_after: false,
  renorm: false,
  rms_scaling: false,
  threshold: 0,
  quantization_config: null,
  lora_rank: null,
  normalize: false,
};

const isObject = (value: unknown): value is Config => typeof value === 'object' && value !== null;

/** Tuples become lists. */
function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  if (!isObject(value)) return value;
  if (value.class_name === '__tuple__') return plain(value.items ?? (value.config as Config).value ?? value.config);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, plain(inner)]));
}

/** Each [layer, call, output] of a list or a dict of ends, in Keras's order. */
function references(value: unknown): unknown[][] {
  if (Array.isArray(value)) return typeof value[0] === 'string' ? [value] : value.flatMap(references);
  if (!isObject(value)) return [];
  if (value.class_name === '__keras_tensor__') return [(value.config as Config).keras_history as unknown[]];
  return Object.keys(value)
    .sort()
    .flatMap((key) => references(value[key]));
}

const isModel = (entry: LayerEntry): boolean => ['Sequential', 'Functional', 'Model'].includes(entry.class_name);

class Translator {
  constructor(private readonly writer: Writer) {}

  layer({ class_name: kind, name, config: given }: LayerEntry): LayerEntry {
    insist(LAYERS.has(kind), `it lacks the layer ${kind}, or has other equations for it`);
    const own = Array.isArray(given) ? { layers: given } : given;
    const config = Object.fromEntries(
      Object.entries(own)
        .filter(([key]) => !/_regularizer$|_constraint$|^(seed|unroll)$/.test(key))
        .map(([key, value]) => [key, key.endsWith('_initializer') ? { class_name: 'Zeros', config: {} } : value]),
    );
    this.checkSettings(kind, config);
    this.rename(kind, config);
    if (config.layer) config.layer = this.layer(config.layer as LayerEntry);
    if (config.layers) this.members(config);
    return { class_name: kind === 'SpatialDropout2D' ? 'Dropout' : kind, name, config };
  }

  private checkSettings(kind: string, config: Config): void {
    const lacks = (setting: string): string => `its ${kind} lacks Keras's ${setting}`;
    for (const [key, usual] of Object.entries(USUAL)) insist((config[key] ?? usual) === usual, lacks(key));
    for (const name of [config.activation, config.recurrent_activation].filter(Boolean)) {
      const isSame = ACTIVATIONS.has(name as string) || (name === 'hard_sigmoid' && this.writer !== 'keras3');
      insist(isSame, lacks(`activation ${typeof name === 'string' ? name : 'layer'}`));
    }
    const policy = isObject(config.dtype) ? (config.dtype.config as Config).name : (config.dtype ?? 'float32');
    insist(policy === 'float32' || policy === 'int32', `it has no ${String(policy)}`);
    config.dtype = policy;
    const isDilated = [config.dilation_rate ?? 1].flat().some((rate) => rate !== 1);
    insist(!isDilated || kind === 'Conv1D' || kind === 'Conv2D', lacks('dilation_rate'));
    insist(config.padding !== 'causal', lacks('causal padding'));
    insist(this.writer === 'tfjs' || (config.interpolation ?? 'nearest') === 'nearest', lacks('interpolation'));
    insist(kind !== 'ReLU' || !config.negative_slope, lacks('negative_slope'));
    insist(
      kind !== 'Rescaling' || [config.scale, config.offset].every(Number.isFinite),
      lacks('scale for each channel'),
    );
    insist(kind === 'LayerNormalization' || [config.axis].flat().length === 1, lacks('several axes'));
    const shared = (config.shared_axes ?? []) as number[];
    insist(
      shared.every((axis, i) => axis === i + 1),
      lacks('shared_axes'),
    );
    // It makes the backward half from the forward one.
    const [forward, backward] = [config.layer, config.backward_layer] as (LayerEntry | undefined)[];
    const settingsOf = ({ class_name, config: half }: LayerEntry): string =>
      JSON.stringify([class_name, half.units, half.activation, half.recurrent_activation, half.use_bias]);
    insist(!backward || settingsOf(backward) === settingsOf(forward!), lacks('backward_layer'));
    delete config.backward_layer;
  }

  private rename(kind: string, config: Config): void {
    if (config.batch_shape) config.batch_input_shape = config.batch_shape;
    if (kind === 'LeakyReLU') config.alpha ??= config.negative_slope;
    if (kind !== 'LayerNormalization' && Array.isArray(config.axis)) config.axis = config.axis[0];
    if (config.activation === 'silu') config.activation = 'swish';
    if (config.implementation === 0) config.implementation = 1;
  }

  private members(config: Config): void {
    const entries = config.layers as LayerEntry[];
    const models = new Set(entries.filter(isModel).map(({ name }) => name));
    const calls = new Map(entries.map(({ name, inbound_nodes: nodes }) => [name, nodes?.length]));
    // As in Keras 2, a model's own making counts as its first call.
    const counted = ([name, call, output]: unknown[]): unknown[] => {
      if (!models.has(name as string)) return [name, call, output];
      insist(calls.get(name as string) === 1, 'it counts the calls of a shared model in another way');
      return [name, 1, output];
    };
    const node = (given: unknown): unknown[] => {
      const isNew = isObject(given) && 'args' in given;
      const inputs = references(isNew ? given.args : given);
      const keywords = (isNew ? given.kwargs : (inputs[0]?.[3] ?? {})) as Config;
      insist(!Object.values(keywords).some(Boolean), 'it takes no further arguments of a call');
      return inputs.map((input) => [...counted(input), {}]);
    };
    config.layers = entries.map((entry) => ({ ...this.layer(entry), inbound_nodes: entry.inbound_nodes?.map(node) }));
    for (const side of ['input_layers', 'output_layers']) {
      if (config[side]) config[side] = references(config[side]).map(counted);
    }
    // Sequential takes the shape from its first layer.
    const first = (config.layers as LayerEntry[])[0];
    if (first && config.build_input_shape) first.config.batch_input_shape ??= config.build_input_shape;
  }
}

/** TensorFlow.js fails on a member that is undefined, and JSON has none. */
export const forTensorFlowJs = (model: unknown, writer: Writer): LayerEntry =>
  JSON.parse(JSON.stringify(new Translator(writer).layer(plain(model) as LayerEntry))) as LayerEntry;
