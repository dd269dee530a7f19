// Makes dist/site from the built package: the page, the embeddable element, and the page as one file.
import { createHash } from 'node:crypto';
import { cp, readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { bundle, root, web } from './tools/bundle.mjs';
import { licences } from './tools/licences.mjs';

const site = path.join(root, 'dist', 'site');

/** @param {string | Uint8Array} content */
const sha256 = (content) => createHash('sha256').update(content).digest('base64');

/** @param {string} type @param {string | Uint8Array} content */
const dataAddress = (type, content) => `data:${type};base64,${Buffer.from(content).toString('base64')}`;

/** @param {Record<string, string>} sources */
function policy(sources) {
  const directives = { 'default-src': "'none'", 'base-uri': "'none'", ...sources };
  return Object.entries(directives)
    .map((directive) => directive.join(' '))
    .join('; ');
}

/** @param {Record<'policy' | 'icon' | 'licences' | 'resources', string>} parts */
async function page(parts) {
  const template = await readFile(path.join(web, 'index.html'), 'utf8');
  return template.replace(/(?:<!-- )?\{\{(\w+)\}\}(?: -->)?/g, (_, /** @type {keyof parts} */ name) => parts[name]);
}

/** @returns {Promise<import('esbuild').Metafile>} */
async function buildHosted() {
  const { metafile } = await bundle({
    entryPoints: { page: 'src/page/main.ts', style: 'page.css', 'pb2onnx-converter': 'src/element.ts' },
    outdir: site,
    format: 'esm',
    splitting: true,
    chunkNames: 'assets/[name]-[hash]',
    assetNames: 'assets/[name]-[hash]',
  });
  const html = await page({
    // `?url=` needs other sites. Without it the page takes them out of the policy as it starts.
    policy: policy({
      'script-src': "'self' 'wasm-unsafe-eval'",
      'worker-src': "'self' blob:",
      'connect-src': "'self' blob: data: https: http:",
      'style-src': "'self'",
      'img-src': "'self' blob:",
      'font-src': "'self'",
      'manifest-src': "'self'",
      'form-action': "'self'",
    }),
    icon: 'icon.svg',
    licences: 'licences.txt',
    resources: [
      '<link rel="manifest" href="manifest.webmanifest" />',
      '<link rel="stylesheet" href="style.css" />',
      '<script type="module" src="page.js"></script>',
    ].join('\n    '),
  });
  await writeFile(path.join(site, 'index.html'), html);
  return metafile;
}

/** @param {string} notices */
async function buildSingleFile(notices) {
  const entryPoints = { page: 'src/page/main.ts', style: 'page.css' };
  // The check is not offered here, and its runtimes would make the file five times larger.
  const external = ['*/check/panel.js'];
  const { outputFiles = [] } = await bundle(
    { entryPoints, external, outdir: site, format: 'esm', write: false },
    'inline',
  );
  /** @param {string} name */
  const output = (name) => outputFiles.find((file) => path.basename(file.path) === name)?.text ?? '';
  // An HTML parser gives "<!--" a meaning even inside a script.
  const script = output('page.js').replaceAll('<!--', '\\x3C!--');
  const style = output('style.css');
  const html = await page({
    policy: policy({
      'script-src': `'sha256-${sha256(script)}' 'wasm-unsafe-eval' blob:`,
      'worker-src': 'blob:',
      'connect-src': 'blob: data:',
      'style-src': `'sha256-${sha256(style)}'`,
      'img-src': 'blob: data:',
      'font-src': 'data:',
      'form-action': "'none'",
    }),
    icon: dataAddress('image/svg+xml', await readFile(path.join(web, 'public', 'icon.svg'))),
    licences: dataAddress('text/plain;charset=utf-8', notices),
    resources: `<style>${style}</style>\n<script type="module">${script}</script>`,
  });
  await writeFile(path.join(site, 'pb2onnx.html'), html);
}

/**
 * The files that a page may need, but for those that only web/src/check loads, which are large.
 * @param {import('esbuild').Metafile} metafile
 */
function everydayOutputs({ outputs }) {
  const found = new Set(Object.keys(outputs).filter((file) => path.resolve(web, file, '..') === site));
  for (const file of found) {
    for (const { path: imported } of outputs[file]?.imports ?? []) {
      if (outputs[imported] && !outputs[imported].entryPoint?.startsWith('src/check/')) found.add(imported);
    }
  }
  return [...found];
}

/** @param {import('esbuild').Metafile} metafile */
async function buildServiceWorker(metafile) {
  /** @param {string} file */
  const address = (file) => path.relative(site, path.resolve(web, file)).replaceAll(path.sep, '/');
  const first = ['', 'icon.svg', 'manifest.webmanifest', 'licences.txt', ...everydayOutputs(metafile).map(address)];
  const all = ['pb2onnx.html', ...Object.keys(metafile.outputs).map(address)];
  const later = all.filter((file) => !first.includes(file));
  const contents = await Promise.all(first.map((file) => readFile(path.join(site, file || 'index.html'))));
  const version = sha256([...contents.map(sha256), ...later].join()).slice(0, 12);
  await bundle({
    entryPoints: ['src/page/service-worker.ts'],
    outdir: site,
    format: 'iife',
    define: { SITE: JSON.stringify({ version, first, later }) },
  });
}

await rm(site, { recursive: true, force: true });
await cp(path.join(web, 'public'), site, { recursive: true });
const metafile = await buildHosted();
const notices = await licences(metafile);
await writeFile(path.join(site, 'licences.txt'), notices);
await buildSingleFile(notices);
await buildServiceWorker(metafile);
