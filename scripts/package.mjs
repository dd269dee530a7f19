// Bundles the npm package into dist/, around the WebAssembly that CMake built.
import fs from 'node:fs';
import path from 'node:path';

import * as esbuild from 'esbuild';

import { npmProgram, root, run } from './common.mjs';
import { splitHdf5 } from './hdf5.mjs';
import { litertLoader } from './litert-loader.mjs';

const dist = path.join(root, 'dist');

/** @param {string} wasmFolder */
export async function bundlePackage(wasmFolder) {
  fs.rmSync(dist, { recursive: true, force: true });
  fs.mkdirSync(dist);
  fs.copyFileSync(path.join(wasmFolder, 'tensorflow_only.wasm'), path.join(dist, 'pb2onnx.wasm'));
  fs.copyFileSync(path.join(wasmFolder, 'core.wasm'), path.join(dist, 'pb2onnx-all-formats.wasm'));

  /** @type {esbuild.BuildOptions} */
  const common = {
    absWorkingDir: root,
    outdir: dist,
    bundle: true,
    format: 'esm',
    target: 'es2022',
    alias: {
      'pb2onnx-core': path.join(wasmFolder, 'core.mjs'),
      'h5wasm-core': path.join(root, 'node_modules/h5wasm/dist/esm/hdf5_util.js'),
    },
    external: ['onnxruntime-web', '@tensorflow/*', 'h5wasm'],
    logLevel: 'warning',
    plugins: [litertLoader],
  };
  /** @type {esbuild.BuildOptions} */
  const forNode = {
    ...common,
    platform: 'node',
    splitting: true,
    chunkNames: 'node-[name]-[hash]',
    // Node parses all of it at each start.
    minifyWhitespace: true,
    inject: ['wasm/src/node/start-up.ts'],
    alias: { ...common.alias, 'h5wasm-core': path.join(root, 'wasm/src/hdf5/in-node.ts') },
    plugins: [...(common.plugins ?? []), splitHdf5(path.join(dist, 'pb2onnx-hdf5.wasm'))],
  };
  await Promise.all([
    esbuild.build({
      ...common,
      entryPoints: { index: 'wasm/src/index.ts', check: 'wasm/src/check/index.ts' },
      splitting: true,
      chunkNames: 'browser-[hash]',
    }),
    // Only its WebAssembly backend is needed, which is half the size.
    esbuild.build({
      ...common,
      entryPoints: { 'pb2onnx-check-worker': 'wasm/src/check/worker.ts' },
      alias: { 'onnxruntime-web': 'onnxruntime-web/wasm' },
      splitting: true,
      chunkNames: 'check-[name]-[hash]',
    }),
    esbuild.build({
      ...common,
      entryPoints: { 'pb2onnx-worker': 'wasm/src/browser/worker.ts' },
      format: 'iife',
      minify: true,
      logOverride: { 'empty-import-meta': 'silent' },
      // zip.js has an import() that is never reached, for which Vite would turn the script into a module.
      supported: { 'dynamic-import': false },
    }),
    // The worker imports this when it meets an HDF5 file. The library's WebAssembly is a string in it.
    esbuild.build({
      ...common,
      entryPoints: { 'pb2onnx-hdf5': 'wasm/src/hdf5/start.ts' },
      format: 'iife',
      globalName: 'pb2onnxHdf5',
      minify: true,
      logOverride: { 'empty-import-meta': 'silent' },
    }),
    esbuild.build({
      ...forNode,
      entryPoints: {
        node: 'wasm/src/node.ts',
        cli: 'wasm/src/cli/main.ts',
        'check-node': 'wasm/src/check/node.ts',
        'node-worker': 'wasm/src/node/worker.ts',
      },
    }),
  ]);
  fs.chmodSync(path.join(dist, 'cli.js'), 0o755);
}

export function emitTypes() {
  run(npmProgram('tsc'), ['--project', 'wasm/tsconfig.types.json']);
}
