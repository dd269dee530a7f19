// What stands for h5wasm's factory in Node, where its WebAssembly is a file of its own: see scripts/hdf5.mjs.
import fs from 'node:fs';

import type createLibrary from 'h5wasm-core';
import createWithoutModule from 'h5wasm-script';

const compiled = new WebAssembly.Module(fs.readFileSync(new URL('./pb2onnx-hdf5.wasm', import.meta.url)));

const create: typeof createLibrary = (options) =>
  createWithoutModule({
    ...options,
    instantiateWasm: (imports, receive) => receive(new WebAssembly.Instance(compiled, imports), compiled),
  });

export default create;
