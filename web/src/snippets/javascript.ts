// A program that runs a converted model on ONNX Runtime Web, in a browser or in Node.
import type { Conversion } from 'pb2onnx';
import { feedsOf, literal, type Feed } from './feeds.js';

const ARRAY_TYPES: Record<string, string> = {
  bool: 'Uint8Array',
  float16: 'Uint16Array',
  int64: 'BigInt64Array',
  uint64: 'BigUint64Array',
};

const arrayType = (type: string): string => ARRAY_TYPES[type] ?? `${type.charAt(0).toUpperCase()}${type.slice(1)}Array`;

const READ_STATE = String.raw`// A state input's saved value, from its .npy file.
async function saved(file, type, Elements) {
  const bytes = globalThis.process?.versions?.node
    ? new Uint8Array(await (await import("node:fs/promises")).readFile(file)).buffer
    : await (await fetch(file)).arrayBuffer();
  const start = 10 + new DataView(bytes).getUint16(8, true);
  const [, shape] = new TextDecoder().decode(bytes.slice(10, start)).match(/\((.*)\)/);
  return new ort.Tensor(type, new Elements(bytes.slice(start)), (shape.match(/\d+/g) ?? []).map(Number));
}

`;

function elements({ type, sizes, value }: Feed): string {
  const length = sizes.join(' * ') || '1';
  if (type === 'string') return `Array(${length}).fill(${literal(value ?? '')})`;
  const fill = value && type !== 'float16' ? `.fill(${value}${type.endsWith('int64') ? 'n' : ''})` : '';
  return `new ${arrayType(type)}(${length})${fill}`;
}

function tensor(feed: Feed): string {
  const { type, sizes, file } = feed;
  if (file) return `await saved(${literal(file)}, ${literal(type)}, ${arrayType(type)})`;
  return `new ort.Tensor(${literal(type)}, ${elements(feed)}, [${sizes.join(', ')}])`;
}

export function onnxRuntimeWeb(fileName: string, conversion: Conversion): string {
  const { feeds, unknown } = feedsOf(fileName, conversion);
  const { externalData, report } = conversion;
  const asking = `// The model does not tell which numbers suit it. Put a number for each null.
const given = { ${unknown.map((name) => `${literal(name)}: null`).join(', ')} };
if (Object.values(given).includes(null)) throw new Error("Give a number for: " + Object.keys(given));

`;
  const isOnGpu = report.target === 'webgpu';
  const weights = externalData && literal(externalData.name);
  const options = [
    isOnGpu ? '  executionProviders: ["webgpu"],\n' : '',
    weights ? `  externalData: [{ path: ${weights}, data: ${weights} }],\n` : '',
  ].join('');
  const lines = feeds.map(
    (feed) => `${feed.remark && `  // ${feed.remark}\n`}  ${literal(feed.name)}: ${tensor(feed)},\n`,
  );
  return `import * as ort from "onnxruntime-web${isOnGpu ? '/webgpu' : ''}";

${unknown.length ? asking : ''}${feeds.some(({ file }) => file) ? READ_STATE : ''}const session = await ort.InferenceSession.create(${literal(fileName)}${options && `, {\n${options}}`});
const outputs = await session.run({
${lines.join('')}});
${report.outputs.map(({ name }) => `console.log(outputs[${literal(name)}].dims);`).join('\n')}`;
}
