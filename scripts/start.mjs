// `npm start`: builds, and serves the page on loopback. PORT chooses the port.
import path from 'node:path';

import { fail, root, run } from './common.mjs';

const USUAL_PORT = 8080;

run(process.execPath, ['scripts/build.mjs']);
const { serve } = await import('./serve.mjs');
const site = path.join(root, 'dist/site');
const { PORT } = process.env;
const { url } = await serve(site, { port: Number(PORT ?? USUAL_PORT) }).catch((/** @type {Error} */ error) =>
  PORT ? fail(`Cannot serve on port ${PORT}: ${error.message}.`) : serve(site),
);
console.log(`pb2onnx is at ${url}`);
