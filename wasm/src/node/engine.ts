import fs from 'node:fs';

import { Engine } from '../engine.js';

let loaded: Engine | undefined;

const compile = (file: URL): WebAssembly.Module => new WebAssembly.Module(fs.readFileSync(file));

/** This thread's engine. */
export function loadEngine(): Engine {
  return (loaded ??= new Engine(
    compile(new URL('./pb2onnx.wasm', import.meta.url)),
    () => Promise.resolve(compile(new URL('./pb2onnx-all-formats.wasm', import.meta.url))),
    async () => (await import('../hdf5/start.js')).startHdf5(),
  ));
}
