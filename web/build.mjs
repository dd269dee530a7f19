// Makes dist/site from the built package: the page, the embeddable element, and the page as one file.
import { createHash } from 'node:crypto';
import { cp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { bundle, root, web } from './tools/bundle.mjs';
import { licences } from './tools/licences.mjs';
import { tarball } from './tools/tarball.mjs';

const site = path.join(root, 'dist', 'site');
// Other sites load it, so it is the one script whose name does not follow its contents.
const ELEMENT = 'pb2onnx-converter.js';
const CHECK_WORKER = 'pb2onnx-check-worker.js';

/** @param {string} file as esbuild names it */
const address = (file) => path.relative(site, path.resolve(web, file)).replaceAll(path.sep, '/');

/** @param {import('esbuild').Metafile} metafile @param {string} source */
const outputOf = ({ outputs }, source) =>
  address(Object.keys(outputs).find((file) => outputs[file]?.entryPoint === source) ?? source);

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

/** @param {string} packageDigest */
async function buildHosted(packageDigest) {
  /** @type {import('esbuild').BuildOptions} */
  const common = {
    outdir: site,
    format: 'esm',
    splitting: true,
    entryNames: '[dir]/[name]-[hash]',
    chunkNames: 'assets/[name]-[hash]',
    assetNames: 'assets/[name]-[hash]',
  };
  // The check's worker imports the runtimes, each as a model needs it. Only a script in assets/ starts it.
  const source = `../dist/${CHECK_WORKER}`;
  const worker = await bundle({
    ...common,
    entryPoints: { 'assets/check-worker': source },
    chunkNames: 'assets/check-[hash]',
  });
  const built = { [CHECK_WORKER]: `./${path.basename(outputOf(worker.metafile, source))}` };
  const entryPoints = { 'assets/page': 'src/page/main.ts', 'assets/style': 'page.css', element: 'src/element.ts' };
  const { metafile } = await bundle(
    { ...common, entryPoints, define: { PACKAGE_DIGEST: JSON.stringify(packageDigest) } },
    'beside',
    built,
  );
  Object.assign(metafile.outputs, worker.metafile.outputs);
  await rename(path.join(site, outputOf(metafile, 'src/element.ts')), path.join(site, ELEMENT));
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
      `<link rel="stylesheet" href="${outputOf(metafile, 'page.css')}" />`,
      `<script type="module" src="${outputOf(metafile, 'src/page/main.ts')}"></script>`,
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
  const starts = ['src/page/main.ts', 'page.css'];
  const found = new Set(Object.keys(outputs).filter((file) => starts.includes(outputs[file]?.entryPoint ?? '')));
  for (const file of found) {
    for (const { path: imported } of outputs[file]?.imports ?? []) {
      if (outputs[imported] && !outputs[imported].entryPoint?.startsWith('src/check/')) found.add(imported);
    }
  }
  return [...found];
}

/** @param {import('esbuild').Metafile} metafile */
async function buildServiceWorker(metafile) {
  const named = ['', 'icon.svg', 'manifest.webmanifest', 'licences.txt', ELEMENT];
  const first = [...named, ...everydayOutputs(metafile).map(address)];
  const assets = Object.keys(metafile.outputs)
    .map(address)
    .filter((file) => file.startsWith('assets/'));
  const later = ['pb2onnx.html', ...assets.filter((file) => !first.includes(file))];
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
const packed = await tarball();
await writeFile(path.join(site, 'pb2onnx.tgz'), packed);
const metafile = await buildHosted(createHash('sha256').update(packed).digest('hex').slice(0, 8));
const notices = await licences(metafile);
await writeFile(path.join(site, 'licences.txt'), notices);
await buildSingleFile(notices);
await buildServiceWorker(metafile);
