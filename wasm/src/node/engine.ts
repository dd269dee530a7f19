import fs from 'node:fs';

import { Engine } from '../engine.js';

const OTHER_FORMAT = /\.(h5|keras|tflite)$/i;

let loaded: Engine | undefined;

const compile = (file: URL): WebAssembly.Module => new WebAssembly.Module(fs.readFileSync(file));
const compileAllFormats = (): WebAssembly.Module => compile(new URL('./pb2onnx-all-formats.wasm', import.meta.url));

/** This thread's engine. A path only tells which module to compile first: content decides what a file is. */
export function loadEngine(firstPath = ''): Engine {
  return (loaded ??= new Engine(
    OTHER_FORMAT.test(firstPath) ? compileAllFormats() : compile(new URL('./pb2onnx.wasm', import.meta.url)),
    () => Promise.resolve(compileAllFormats()),
    async () => (await import('../hdf5/start.js')).startHdf5(),
  ));
}
