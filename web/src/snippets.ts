// Programs that run a converted model on ONNX Runtime, with its own names and shapes.
import type { Conversion, TensorInfo } from 'pb2onnx';

// JSON's strings are also Python's and JavaScript's, and no name can end one, or a comment, early.
const literal = (value: unknown): string =>
  JSON.stringify(value).replace(/[\u2028\u2029]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);

/** Sizes to try: one example, and enough of each other axis for a network's strides. */
function exampleShape({ shape }: TensorInfo): number[] {
  return (shape ?? [1]).map((size, axis, { length }) => {
    if (typeof size === 'number') return size;
    if (axis === 0) return 1;
    if (length === 4 && axis === 3 && typeof shape?.[1] !== 'number') return 3;
    return length > 4 ? 32 : 224;
  });
}

function freeAxes({ shape }: TensorInfo): string {
  if (!shape) return 'any shape';
  const axes = shape.flatMap((size, axis) => (typeof size === 'number' ? [] : [axis]));
  return axes.length ? `any size on ${axes.length > 1 ? 'axes' : 'axis'} ${axes.join(', ')}` : '';
}

/** State inputs have defaults unless their values came as files. */
const fedInputs = ({ report, state }: Conversion): TensorInfo[] =>
  report.inputs.filter(({ name }) => state?.length || !report.state.some(({ input }) => input === name));

export function pythonSnippet(fileName: string, conversion: Conversion): string {
  const feeds = fedInputs(conversion).map((input) => {
    const shape = `[${exampleShape(input).join(', ')}]`;
    const type = input.type === 'bool' ? 'bool' : `np.${input.type}`;
    const array = input.type === 'string' ? `np.full(${shape}, "", object)` : `np.zeros(${shape}, ${type})`;
    return `    ${literal(input.name)}: ${array},${freeAxes(input) && `  # ${freeAxes(input)}`}\n`;
  });
  return `import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(${literal(fileName)})
outputs = session.run([${conversion.report.outputs.map(({ name }) => literal(name)).join(', ')}], {
${feeds.join('')}})
print([output.shape for output in outputs])`;
}

const ARRAY_TYPES: Record<string, string> = {
  bool: 'Uint8Array',
  float16: 'Uint16Array',
  int64: 'BigInt64Array',
  uint64: 'BigUint64Array',
};

function zeros({ type }: TensorInfo, length: string): string {
  if (type === 'string') return `Array(${length}).fill("")`;
  return `new ${ARRAY_TYPES[type] ?? `${type.charAt(0).toUpperCase()}${type.slice(1)}Array`}(${length})`;
}

export function javaScriptSnippet(fileName: string, conversion: Conversion): string {
  const feeds = fedInputs(conversion).map((input) => {
    const shape = exampleShape(input);
    const tensor = `new ort.Tensor(${literal(input.type)}, ${zeros(input, shape.join(' * ') || '1')}, [${shape.join(', ')}])`;
    return `${freeAxes(input) && `  // ${freeAxes(input)}\n`}  ${literal(input.name)}: ${tensor},\n`;
  });
  const weights = conversion.externalData && literal(conversion.externalData.name);
  const options = weights ? `, {\n  externalData: [{ path: ${weights}, data: ${weights} }],\n}` : '';
  return `import * as ort from "onnxruntime-web";

const session = await ort.InferenceSession.create(${literal(fileName)}${options});
const outputs = await session.run({
${feeds.join('')}});
${conversion.report.outputs.map(({ name }) => `console.log(outputs[${literal(name)}].dims);`).join('\n')}`;
}
