// Which reference checks each format. references/by-format.ts loads them.
import type { ModelFormat } from '../types.js';

const TFJS = ['@tensorflow/tfjs-core', '@tensorflow/tfjs-backend-cpu', '@tensorflow/tfjs-backend-wasm'];

/** Each reference's runtime, by its name for people and its optional peer dependencies. */
export const RUNTIMES = {
  layersModel: { title: 'TensorFlow.js', packages: [...TFJS, '@tensorflow/tfjs-layers'] },
  keras: { title: 'TensorFlow.js', packages: [...TFJS, '@tensorflow/tfjs-layers', 'h5wasm'] },
  graph: { title: 'TensorFlow.js', packages: [...TFJS, '@tensorflow/tfjs-converter'] },
  graphModel: { title: 'TensorFlow.js', packages: [...TFJS, '@tensorflow/tfjs-converter'] },
  lite: { title: 'LiteRT.js', packages: ['@litertjs/core'] },
};

/** In that package's folder `wasm`: the build that needs no relaxed SIMD, whose results would depend on the processor. */
export const LITE_BINARY = 'litert_wasm_compat_internal.wasm';

export type ReferenceName = keyof typeof RUNTIMES;

/** `graph` is given TensorFlow's graph by the core; the others read the user's files. Any other format is `unchecked`. */
export const REFERENCE_OF: Partial<Record<ModelFormat, ReferenceName>> = {
  graphdef: 'graph',
  'text-graphdef': 'graph',
  'saved-model': 'graph',
  checkpoint: 'graph',
  keras: 'keras',
  'keras-h5': 'keras',
  'tfjs-layers': 'layersModel',
  'tfjs-graph': 'graphModel',
  tflite: 'lite',
};
