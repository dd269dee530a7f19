import path from 'node:path';
import { build } from 'esbuild';
import { root } from './harness.mjs';

/** Imports one of the project's TypeScript modules, which Node 20 cannot do alone. */
export async function importSource(file) {
  const entryPoints = [path.join(root, file)];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: 'esm', platform: 'node', write: false });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}
