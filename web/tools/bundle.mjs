// esbuild, set up for the page: with its other files beside it, or with all of them inside it.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';

export const web = fileURLToPath(new URL('..', import.meta.url));
export const root = path.dirname(web);

const ASSET_REFERENCE = /new URL\(\s*["']([.@][^"']+)["'],\s*import\.meta\.url\s*\)/g;
/** @type {Record<string, string>} */
const MEDIA_TYPES = { '.js': 'text/javascript', '.mjs': 'text/javascript', '.wasm': 'application/wasm' };

/**
 * Follows the package's `new URL('./file', import.meta.url)` to its worker and WebAssembly, as users' bundlers do, and
 * `sample:` imports to examples/models. An import from `asset:PATH` is that file's address.
 * @param {boolean} isInline
 * @param {Record<string, string>} built the addresses of files that were bundled apart, by their names
 * @returns {import('esbuild').Plugin}
 */
const assets = (isInline, built) => ({
  name: 'assets',
  setup(plugin) {
    plugin.onLoad({ filter: /[/\\]dist[/\\].*\.js$/ }, async ({ path: file, with: attributes }) => {
      if (attributes.type || !file.startsWith(path.join(root, 'dist'))) return undefined;
      /** @type {string[]} */
      const imports = [];
      const code = (await readFile(file, 'utf8')).replace(ASSET_REFERENCE, (_, /** @type {string} */ name) => {
        const id = `asset$${imports.length}`;
        imports.push(`import ${id} from ${JSON.stringify(`asset:${name}`)};`);
        return `new URL(${id}, import.meta.url)`;
      });
      return { contents: imports.join('') + code };
    });
    plugin.onResolve({ filter: /^(asset|sample):/ }, ({ path: specifier, resolveDir }) => {
      let folder = specifier.startsWith('sample:') ? path.join(root, 'examples', 'models') : resolveDir;
      if (/^asset:[@\w]/.test(specifier)) folder = path.join(root, 'node_modules');
      // A single file holds the larger converter anyway, so it needs no other.
      const name = isInline ? specifier.replace('pb2onnx.wasm', 'pb2onnx-all-formats.wasm') : specifier;
      return { path: path.relative(root, path.join(folder, name.replace(/^\w+:/, ''))), namespace: 'asset' };
    });
    plugin.onLoad({ filter: /./, namespace: 'asset' }, async ({ path: file }) => {
      const address = built[path.basename(file)];
      if (address) return { contents: `export default ${JSON.stringify(address)};` };
      if (!isInline) return { contents: await readFile(path.join(root, file)), loader: 'file' };
      const type = JSON.stringify(MEDIA_TYPES[path.extname(file)] ?? '');
      // The worker loads this one itself, and from file:// it may not read a Blob's address that the page has made.
      if (path.basename(file) === 'pb2onnx-hdf5.js') {
        const base64 = await readFile(path.join(root, file), 'base64');
        return { contents: `export default "data:text/javascript;base64,${base64}";` };
      }
      return {
        contents: `import bytes from ${JSON.stringify(`./${file}`)} with { type: 'bytes' };
          export default URL.createObjectURL(new Blob([bytes], { type: ${type} }));`,
        resolveDir: root,
      };
    });
  },
});

/**
 * The element's style sheets are imported as text, for its shadow root.
 * @type {import('esbuild').Plugin}
 */
const styleText = {
  name: 'style text',
  setup(plugin) {
    plugin.onLoad({ filter: /[/\\]src[/\\].*\.css$/ }, async ({ path: file }) => {
      const { code } = await transform(await readFile(file), { loader: 'css', minify: true });
      return { contents: code, loader: 'text' };
    });
  },
};

/**
 * @param {import('esbuild').BuildOptions} options
 * @param {'beside' | 'inline'} [files] where the files go that the scripts refer to
 * @param {Record<string, string>} [built] as for `assets`
 */
export function bundle(options, files = 'beside', built = {}) {
  return build({
    absWorkingDir: web,
    bundle: true,
    minify: true,
    target: 'es2022',
    legalComments: 'none',
    // Not tsconfig.json, whose paths lead to the package's source: the site uses the package as it is published.
    tsconfigRaw: {},
    loader: { '.woff2': files === 'inline' ? 'dataurl' : 'file' },
    plugins: [assets(files === 'inline', built), styleText],
    ...options,
    metafile: true,
    define: { SINGLE_FILE: String(files === 'inline'), ...options.define },
  });
}
