// A TensorFlow Lite file on LiteRT.js. The package's JavaScript takes no int8, and starts neither in Node nor in a module
// worker, so this calls its WebAssembly directly.
import load from 'litert-loader';

import type { Report, TensorInfo } from '../../types.js';
import { insist } from '../failures.js';
import { LITE_BINARY } from '../formats.js';
import { sizeOf } from '../graph.js';
import type { Values } from '../types.js';
import { LiteFile, type LiteTensor } from './lite-file.js';
import { standardsOf } from './lite-standards.js';
import type { Feed, OpenReference, OwnModel, Reference, RuntimeFiles, Standard } from './reference.js';

type Wasm = Awaited<ReturnType<typeof load>>;
type Buffer = ReturnType<Wasm['LiteRtTensorBuffer']['createManaged']>;
type Elements = ArrayBufferView & ArrayLike<number | bigint>;

const ARRAYS: Record<string, (new (from: never) => Elements) | undefined> = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint32: Uint32Array,
  bool: Uint8Array,
};

let binary: Uint8Array | undefined;

export async function prepare(runtimeFiles: RuntimeFiles): Promise<void> {
  if (binary) return;
  const response = await fetch(runtimeFiles[LITE_BINARY]!);
  if (!response.ok) throw new Error(`${LITE_BINARY} did not load`);
  binary = new Uint8Array(await response.arrayBuffer());
}

function write(wasm: Wasm, buffer: Buffer, type: string, numbers: ArrayLike<number>): void {
  insist(ARRAYS[type], `it cannot be fed ${type}`);
  const elements = new ARRAYS[type]((type === 'int64' ? Array.from(numbers, BigInt) : numbers) as never);
  const start = buffer.lock(wasm.LiteRtTensorBufferLockMode.WRITE);
  wasm.HEAPU8.set(new Uint8Array(elements.buffer), start);
  buffer.unlock();
}

function read(wasm: Wasm, buffer: Buffer, type: string): Values {
  const sizes = buffer.tensorType().layout().dimensions();
  const start = buffer.lock(wasm.LiteRtTensorBufferLockMode.READ);
  const elements = new ARRAYS[type]!(wasm.HEAPU8.slice(start, start + buffer.packedSize()).buffer as never);
  buffer.unlock();
  return {
    shape: Array.from({ length: sizes.size() }, (_, i) => sizes.get(i)),
    data: Float64Array.from(elements, Number),
  };
}

/** Each run has an instance of its own, which starts from the saved state and is dropped whole. */
async function runOnce(model: Uint8Array, inputs: Feed[], outputTypes: string[]): Promise<Values[]> {
  // A run that fails says so only here, and still gives results.
  const errors: string[] = [];
  const printErr = (line: string): void => void (line.startsWith('ERROR') && errors.push(line));
  const wasm = await load({ wasmBinary: binary!, print: () => {}, printErr });
  try {
    const environment = wasm.LiteRtEnvironment.create(null);
    const start = wasm._malloc(model.length);
    wasm.HEAPU8.set(model, start);
    const loaded = wasm.loadModel(environment, start, model.length);
    const settings = { accelerator: 'wasm', cpuOptions: { numThreads: 1 }, gpuOptions: {}, webNNOptions: {} } as const;
    const compiled = await wasm.compileModel(environment, loaded, settings);
    const buffers = inputs.map(({ type, data }, i) => {
      const about = loaded.getInputTensorType(0, i);
      const buffer = wasm.LiteRtTensorBuffer.createManaged(
        environment,
        wasm.LiteRtTensorBufferType.HOST_MEMORY,
        about,
        about.bytes(),
      );
      write(wasm, buffer, type, data as ArrayLike<number>);
      return buffer;
    });
    const results = await compiled.run(0, buffers);
    if (!errors.length) return results.map((buffer, i) => read(wasm, buffer, outputTypes[i]!));
  } catch (error) {
    if (!errors.length) throw error;
  }
  throw new Error(errors[0]);
}

/** What the file leaves open of an output's shape comes from the report, and the sizes that the inputs have. */
function roomFor({ declared }: LiteTensor, output: TensorInfo, report: Report, feeds: Feed[]): number[] {
  const sizes = new Map(
    report.inputs.flatMap(({ shape }, i) => (shape ?? []).map((size, axis) => [size, feeds[i]!.shape[axis]])),
  );
  const reported = (output.shape ?? [NaN]).map((size) => (typeof size === 'number' ? size : (sizes.get(size) ?? NaN)));
  // The batches of several inputs broadcast to a size of its own name.
  const [batch, ...others] = new Set(feeds.map(({ shape }) => shape[0]));
  if (reported.length > 1 && Number.isNaN(reported[0]) && feeds.length > 1 && !others.length)
    reported[0] = batch ?? NaN;
  const shape = declared.length ? declared.map((size, axis) => (size < 0 ? (reported[axis] ?? NaN) : size)) : reported;
  insist(!shape.some(Number.isNaN), `it needs the shape of ${output.name} beforehand`);
  return shape;
}

function referenceFor({ files: [main], report }: OwnModel): Reference {
  const file = new LiteFile(main!.data, report.signature ?? undefined);
  const { tensors } = file;
  const find = (among: Iterable<number>, { tensor }: TensorInfo): number =>
    [...among].find((index) => tensors[index]!.name === tensor) ?? -1;
  const firstState = (ends: TensorInfo[]): number => ends.length - report.state.length;
  const fed = report.inputs.slice(0, firstState(report.inputs)).map((input) => find(file.inputs, input));
  const given = report.outputs.map((output) => find([...file.outputs, ...tensors.keys()], output));
  const standardOf = standardsOf(file);

  const standards = report.outputs.map(({ type }, i): Standard => {
    const tensor = tensors[given[i]!];
    if (fed.includes(-1)) return { obstacle: 'LiteRT.js takes only the inputs that the file has' };
    if (i >= firstState(report.outputs)) return { obstacle: 'LiteRT.js does not show its state' };
    if (!tensor || !ARRAYS[tensor.type]) return { obstacle: 'LiteRT.js cannot give this tensor' };
    if (tensor.type !== type || fed.some((index, input) => tensors[index]!.type !== report.inputs[input]!.type))
      return { obstacle: "LiteRT.js takes and gives only the file's own types" };
    return standardOf(given[i]!);
  });

  return {
    standards,
    async run(feeds, wanted) {
      const inputs = file.inputs.map((index) => {
        const { type, shape } = tensors[index]!;
        return feeds[fed.indexOf(index)] ?? { type, shape, data: new Float32Array(sizeOf(shape)) };
      });
      const outputs = [...new Set(wanted.map((i) => given[i]!))];
      const shapes = new Map([
        ...wanted.map((i) => [given[i]!, roomFor(tensors[given[i]!]!, report.outputs[i]!, report, feeds)] as const),
        ...file.inputs.map((index, i) => [index, inputs[i]!.shape] as const),
      ]);
      const results = await runOnce(
        file.restated(outputs, shapes),
        inputs,
        outputs.map((index) => tensors[index]!.type),
      );
      return wanted.map((i) => results[outputs.indexOf(given[i]!)]!);
    },
    dispose() {},
  };
}

export const open: OpenReference = (model) => Promise.resolve(referenceFor(model));
