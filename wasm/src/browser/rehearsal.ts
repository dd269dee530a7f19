// A browser compiles each function of the core at its first call, which is half of a small model's conversion.
// Converting a tiny network of the usual layers does that while the user is still picking a file.
import type { Engine } from '../engine.js';
import { memoryBytes } from '../files.js';
import { optionsForCore } from '../options.js';

const CHANNELS = 64;

const attribute = (key: string, value: string): string => `attr { key: "${key}" value { ${value} } }`;
const shape = (sizes: number[]): string => sizes.map((size) => `dim { size: ${size} }`).join(' ');

function node(name: string, op: string, inputs: string[], ...attributes: string[]): string {
  return `node { name: "${name}" op: "${op}" input: ${JSON.stringify(inputs)} ${attributes.join(' ')} }\n`;
}

function constant(name: string, type: 'FLOAT' | 'INT32', sizes: number[], values: number[]): string {
  const field = type === 'FLOAT' ? 'float_val' : 'int_val';
  const tensor = `dtype: DT_${type} tensor_shape { ${shape(sizes)} } ${field}: ${JSON.stringify(values)}`;
  return node(name, 'Const', [], attribute('value', `tensor { ${tensor} }`));
}

function network(): string {
  const window = [attribute('strides', 'list { i: [1, 1, 1, 1] }'), attribute('padding', 's: "VALID"')];
  const image = attribute('shape', `shape { ${shape([-1, 8, 8, CHANNELS])} }`);
  return [
    node('x', 'Placeholder', [], attribute('dtype', 'type: DT_FLOAT'), image),
    constant('pads', 'INT32', [4, 2], [0, 0, 1, 1, 1, 1, 0, 0]),
    constant('axes', 'INT32', [2], [1, 2]),
    constant('kernel', 'FLOAT', [3, 3, CHANNELS, CHANNELS], [1, 2]),
    constant('taps', 'FLOAT', [1, 1, CHANNELS, 1], [1, 2]),
    constant('matrix', 'FLOAT', [CHANNELS, CHANNELS], [1, 2]),
    constant('vector', 'FLOAT', [CHANNELS], [1, 2]),
    node('pad', 'Pad', ['x', 'pads']),
    node('conv', 'Conv2D', ['pad', 'kernel'], ...window),
    node(
      'norm',
      'FusedBatchNorm',
      ['conv', 'vector', 'vector', 'vector', 'vector'],
      attribute('is_training', 'b: false'),
    ),
    node('clip', 'Relu6', ['norm']),
    node('depthwise', 'DepthwiseConv2dNative', ['clip', 'taps'], ...window),
    node('scale', 'Mul', ['depthwise', 'vector']),
    node('sum', 'AddV2', ['scale', 'clip']),
    node('mean', 'Mean', ['sum', 'axes']),
    node('dense', 'MatMul', ['mean', 'matrix']),
    node('bias', 'BiasAdd', ['dense', 'vector']),
    node('y', 'Softmax', ['bias']),
  ].join('');
}

/** Resolves to the report. */
export function rehearse(engine: Engine): Promise<string> {
  const files = [{ path: 'rehearsal.pbtxt', data: memoryBytes(new TextEncoder().encode(network())) }];
  return engine.convert({ files, options: optionsForCore({}), open: () => ({ write() {}, copy() {} }) });
}
