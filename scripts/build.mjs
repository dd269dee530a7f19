// `npm run build`: the WebAssembly, the package in dist/, and the site in dist/site.
// `npm run build -- native`, `-- debug` or `-- sanitized` builds for the host instead, in build/.
import { compile } from './cmake.mjs';
import { fail, installNpmPackages, run } from './common.mjs';

const [flavour = 'wasm'] = process.argv.slice(2);
if (flavour === 'native' || flavour === 'debug' || flavour === 'sanitized') {
  await compile(flavour);
} else if (flavour === 'wasm') {
  installNpmPackages();
  const wasmFolder = await compile('wasm');
  const { bundlePackage, emitTypes } = await import('./package.mjs');
  await bundlePackage(wasmFolder);
  emitTypes();
  run(process.execPath, ['web/build.mjs'], { stdio: ['ignore', 2, 2] });
} else {
  fail(`There is no build "${flavour}". The builds are wasm, native, debug and sanitized.`);
}
