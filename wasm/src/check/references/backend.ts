// The backend on which TensorFlow.js runs a reference. Its WebAssembly kernels are tens of times quicker than its plain
// ones, but many take integers for floats or fail on empty tensors. So tensors lie in the WebAssembly's memory, the
// kernels that are listed here run there on floats, and all else is copied to a plain kernel and back.
import '@tensorflow/tfjs-backend-cpu';

import { setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';

import { words } from '../departures.js';
import type { RuntimeFiles } from './reference.js';

const BACKEND = 'pb2onnx';
const BINARY = 'tfjs-backend-wasm-simd.wasm';
const HIGHEST_RANK = 6;

/** They give their input another shape, and touch no element. */
const VIEWS = words('ExpandDims Identity Reshape');

/** tests/check/departures.test.mjs holds these against TensorFlow's results. */
const SOUND_ON_FLOATS = words(`
  Add ArgMax AvgPool BatchMatMul Concat Conv2D DepthwiseConv2dNative Exp FusedConv2D FusedDepthwiseConv2D
  LeakyRelu Mean Multiply Neg PadV2 Prelu RealDiv Relu Relu6 ResizeBilinear Sigmoid Slice Softmax Square
  Sub Sum Tanh Transpose`);

const isPlainFloat = ({ dtype, shape }: tf.TensorInfo): boolean =>
  dtype === 'float32' && shape.length <= HIGHEST_RANK && !shape.includes(0);

function copy({ dataId, shape, dtype }: tf.TensorInfo, from: tf.KernelBackend, to: tf.KernelBackend): tf.TensorInfo {
  let values = from.readSync(dataId);
  // A plain kernel may leave integers in an array of floats.
  if (dtype === 'int32' && !(values instanceof Int32Array)) values = Int32Array.from(values as Float32Array);
  if (dtype === 'float32' && !(values instanceof Float32Array)) values = Float32Array.from(values as Int32Array);
  if (dtype === 'bool' && !(values instanceof Uint8Array)) values = Uint8Array.from(values as Int32Array);
  return { dataId: to.write(values, shape, dtype), shape, dtype };
}

function runPlain(kernel: tf.KernelFunc, { inputs, attrs }: Parameters<tf.KernelFunc>[0]): ReturnType<tf.KernelFunc> {
  const [cpu, wasm] = [tf.findBackend('cpu'), tf.findBackend('wasm')];
  // Concat's inputs, and those of a few more, are a list.
  const copies = (Array.isArray(inputs) ? [] : {}) as Record<string, tf.TensorInfo>;
  for (const [name, input] of Object.entries(inputs ?? {})) if (input) copies[name] = copy(input, wasm, cpu);
  const held = Object.values(copies);
  try {
    const results = kernel({ inputs: copies, attrs, backend: cpu });
    held.push(...[results].flat());
    return Array.isArray(results) ? results.map((result) => copy(result, cpu, wasm)) : copy(results, cpu, wasm);
  } finally {
    for (const { dataId } of held) cpu.disposeData(dataId, true);
  }
}

async function register(runtimeFiles: RuntimeFiles): Promise<void> {
  tf.enableProdMode();
  tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
  const address = runtimeFiles[BINARY];
  if (address) {
    const names = [BINARY, 'tfjs-backend-wasm.wasm', 'tfjs-backend-wasm-threaded-simd.wasm'];
    setWasmPaths(Object.fromEntries(names.map((name) => [name, address])));
  }
  if (!(await tf.setBackend('wasm'))) throw new Error(`${BINARY} did not load`);
  tf.registerBackend(BACKEND, () => tf.findBackend('wasm'), 0);
  for (const { kernelName, kernelFunc: plain } of tf.getKernelsForBackend('cpu')) {
    const kernelFunc: tf.KernelFunc = (call) => {
      const isSound =
        VIEWS.has(kernelName) ||
        (SOUND_ON_FLOATS.has(kernelName) && Object.values(call.inputs).every((input) => !input || isPlainFloat(input)));
      return isSound ? tf.getKernel(kernelName, 'wasm').kernelFunc(call) : runPlain(plain, call);
    };
    tf.registerKernel({ kernelName, backendName: BACKEND, kernelFunc });
  }
}

let registered: Promise<void> | undefined;

export async function useBackend(runtimeFiles: RuntimeFiles): Promise<void> {
  await (registered ??= register(runtimeFiles));
  await tf.setBackend(BACKEND);
}
