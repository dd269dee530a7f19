import fs from 'node:fs';

import { Engine } from '../engine.js';

let loaded: Engine | undefined;

/** This thread's engine. */
export function loadEngine(): Engine {
  return (loaded ??= new Engine(
    new WebAssembly.Module(fs.readFileSync(new URL('./pb2onnx.wasm', import.meta.url))),
    async () => (await import('../hdf5/start.js')).startHdf5(),
  ));
}
