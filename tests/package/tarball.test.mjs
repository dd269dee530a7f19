// Installs the packed tarball outside the checkout, and converts by each route that a user may take.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';

import * as vite from 'vite';
import webpack from 'webpack';

import { launchChromium, serve } from '../browser/harness.mjs';
import { assertComputesSample, frozenGraph, root, scratch, succeed } from '../node/support.mjs';

const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));

// Packs a copy, since packing the checkout would build dist/ again under the other tests.
async function pack() {
  const scripts = { ...manifest.scripts, prepare: undefined };
  const copy = scratch({ 'package.json': JSON.stringify({ ...manifest, scripts }) });
  for (const name of ['dist', 'LICENSE', 'THIRD_PARTY_NOTICES.md']) {
    fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
  }
  const [{ filename, files }] = JSON.parse(await succeed('npm', ['pack', '--json'], { cwd: copy }));
  return { tarball: path.join(copy, filename), packed: files.map((file) => file.path) };
}

const { tarball, packed } = await pack();
const program = (from) => `import { convert } from '${from}';
  globalThis.convertToBytes = async (bytes) => [...new Uint8Array(await (await convert(Uint8Array.from(bytes))).model.arrayBuffer())];`;
const page = (script) => `<!doctype html><script type="module" src="${script}"></script>`;
const project = scratch({
  'package.json': JSON.stringify({ private: true, type: 'module' }),
  'main.js': program('pb2onnx'),
  'index.html': page('./main.js'),
  'convert.mjs': fs.readFileSync(path.join(root, 'examples/node/convert.mjs')),
});
await succeed('npm', ['install', '--offline', tarball], { cwd: project });

const browser = await launchChromium();
after(() => browser.close());

async function assertPageConverts(address) {
  const tab = await browser.newPage();
  await tab.goto(address);
  const model = await tab.evaluate((bytes) => globalThis.convertToBytes(bytes), [...fs.readFileSync(frozenGraph)]);
  await tab.close();
  await assertComputesSample(Uint8Array.from(model), frozenGraph);
}

async function served(t, routes, options) {
  const server = await serve(routes, options);
  t.after(server.stop);
  return server.origin;
}

test('the package has its licences, and no site, dependency or install script', () => {
  assert.ok(packed.includes('LICENSE') && packed.includes('THIRD_PARTY_NOTICES.md'));
  assert.deepEqual(
    packed.filter((file) => file.startsWith('dist/site/')),
    [],
  );
  assert.deepEqual(
    ['preinstall', 'install', 'postinstall'].filter((name) => name in manifest.scripts),
    [],
  );
  assert.equal(manifest.dependencies, undefined);
});

test('in Node, through the example', async () => {
  assert.match(
    await succeed(process.execPath, ['convert.mjs', frozenGraph, 'node.onnx'], { cwd: project }),
    /opset 17/,
  );
  await assertComputesSample(fs.readFileSync(path.join(project, 'node.onnx')), frozenGraph);
});

test('through npx', async () => {
  await succeed('npx', ['--offline', 'pb2onnx', frozenGraph, '--output', 'npx.onnx'], { cwd: project });
  await assertComputesSample(fs.readFileSync(path.join(project, 'npx.onnx')), frozenGraph);
});

test('without the optional runtimes, the check says what to install', async () => {
  const script = `import { convert } from 'pb2onnx';
    import { check } from 'pb2onnx/check';
    const model = process.argv[1];
    await check(model, await convert(model)).catch((error) => console.log(error.problems[0].code, error.message));`;
  const said = await succeed(process.execPath, ['--input-type=module', '--eval', script, frozenGraph], {
    cwd: project,
  });
  assert.match(said, /^missing-runtimes .*npm install .*onnxruntime-web/);
});

test('its types check a program', async () => {
  const source = `import { convert, ConversionError, type Report } from 'pb2onnx';
    export const report: Report = (await convert('model.pb', { inputs: { x: [1, null] } })).report;
    export const codes = (error: ConversionError): string[] => error.problems.map((problem) => problem.code);
    // @ts-expect-error an opset is a number
    await convert('model.pb', { opset: '13' });`;
  fs.writeFileSync(path.join(project, 'typed.ts'), source);
  const flags = ['--noEmit', '--strict', '--skipDefaultLibCheck', '--module', 'nodenext', '--target', 'es2022'];
  await succeed(path.join(root, 'node_modules/.bin/tsc'), [...flags, 'typed.ts'], { cwd: project });
});

test('built with Vite', async (t) => {
  await vite.build({ root: project, base: './', logLevel: 'error', build: { outDir: 'vite' } });
  await assertPageConverts(`${await served(t, { '/app/': path.join(project, 'vite') })}/app/`);
});

test("in Vite's development server", async (t) => {
  const server = await vite.createServer({
    root: project,
    logLevel: 'error',
    server: { host: '127.0.0.1', hmr: false },
  });
  t.after(() => server.close());
  await server.listen();
  await assertPageConverts(server.resolvedUrls.local[0]);
});

test('built with webpack', async (t) => {
  const folder = path.join(project, 'webpack');
  const settings = { mode: 'production', context: project, entry: './main.js', output: { path: folder } };
  const stats = await promisify(webpack)({ ...settings, performance: false });
  assert.deepEqual([stats.compilation.errors, stats.compilation.warnings], [[], []]);
  const html = '<!doctype html><script src="/app/main.js"></script>';
  await assertPageConverts(await served(t, { '/app/': folder, '/': html }));
});

test('from a bare module script, on the same origin and on another', async (t) => {
  const files = { '/pb2onnx/': path.join(project, 'node_modules/pb2onnx') };
  const html = (origin) =>
    `<!doctype html><script type="module">${program(`${origin}/pb2onnx/dist/index.js`)}</script>`;
  await assertPageConverts(await served(t, { ...files, '/': html('') }));
  await assertPageConverts(await served(t, { '/': html(await served(t, files, { cors: true })) }));
});
