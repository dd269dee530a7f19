// h5wasm holds its WebAssembly as a string of 4 MB in its script, and decodes that at each start. Node gets the two as
// separate files, so that the module is compiled once, and a start takes a third of the time.
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';

import { root } from './common.mjs';

const hdf5Script = path.join(root, 'node_modules/h5wasm/dist/esm/hdf5_util.js');

/**
 * For the Node builds, whose `h5wasm-core` is wasm/src/hdf5/in-node.ts.
 * @param {string} wasmPath where the WebAssembly is written
 * @returns {import('esbuild').Plugin}
 */
export const splitHdf5 = (wasmPath) => ({
  name: 'split HDF5',
  setup(plugin) {
    plugin.onResolve({ filter: /^h5wasm-script$/ }, () => ({ path: hdf5Script }));
    plugin.onLoad({ filter: /hdf5_util\.js$/ }, () => {
      const script = fs.readFileSync(hdf5Script, 'utf8');
      const [decoder] = /function binaryDecode\(.*?return o\}/.exec(script) ?? [];
      const start = script.indexOf('function findWasmBinary(');
      const end = script.indexOf('function getBinarySync(', start);
      if (!decoder || start < 0 || end < 0) throw new Error('h5wasm no longer holds its WebAssembly as it did.');
      fs.writeFileSync(wasmPath, vm.runInNewContext(`${decoder}${script.slice(start, end)}findWasmBinary()`));
      return { contents: script.slice(0, start) + script.slice(end) };
    });
  },
});
