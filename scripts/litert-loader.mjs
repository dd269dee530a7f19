// LiteRT.js's loader is a classic script, which neither Node nor a module worker can import. This makes it a module
// that is handed its WebAssembly, and so needs nothing of its host. The two must be of one version.
import fs from 'node:fs';
import path from 'node:path';

import * as esbuild from 'esbuild';

import { root } from './common.mjs';

const LOADER = path.join(root, 'node_modules/@litertjs/core/wasm/litert_wasm_compat_internal.js');

/** @type {esbuild.Plugin} */
export const litertLoader = {
  name: 'litert-loader',
  setup(build) {
    build.onResolve({ filter: /^litert-loader$/ }, ({ path: name }) => ({ path: name, namespace: name }));
    build.onLoad({ filter: /./, namespace: 'litert-loader' }, async () => {
      const absent = ['globalThis.process', 'require', 'module', 'exports', 'define'];
      const { code } = await esbuild.transform(`${fs.readFileSync(LOADER, 'utf8')};export default ModuleFactory;`, {
        define: Object.fromEntries(absent.map((name) => [name, 'undefined'])),
        minify: true,
      });
      return { contents: code };
    });
  },
};
