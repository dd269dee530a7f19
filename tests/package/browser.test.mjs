// The API in a browser, where it runs in a worker.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { TextReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { convert } from 'pb2onnx';

import { launchChromium, modelsFolder, serve } from '../browser/harness.mjs';
import { bytesOf, frozenGraph, root, savedModel, scaledRelu, scratch } from '../node/support.mjs';

const html = `<!doctype html><script type="module">
  import * as pb2onnx from '/dist/index.js';
  const bytesOf = async (blob) => [...new Uint8Array(await blob.arrayBuffer())];
  const sample = '/models/atrous_segmenter.pb';
  Object.assign(globalThis, { pb2onnx, bytesOf, sample });
</script>`;
const graph = fs.readFileSync(frozenGraph);
const zipped = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false });
await zipped.add('a.pbtxt', new TextReader(scaledRelu + '# a comment\n'.repeat(50_000)));
const made = scratch({
  'packed.bin': Buffer.concat([gzipSync(graph.subarray(0, 100)), gzipSync(graph.subarray(100)), Buffer.alloc(99)]),
  'text.zip': await zipped.close(),
});
const server = await serve({ '/dist/': path.join(root, 'dist'), '/models/': modelsFolder, '/made/': made, '/': html });
const elsewhere = await serve({ '/': modelsFolder });
const browser = await launchChromium();
after(() => Promise.all([browser.close(), server.stop(), elsewhere.stop()]));

async function inPage(work, argument, prepare) {
  const page = await browser.newPage();
  await prepare?.(page);
  await page.goto(server.origin);
  return page.evaluate(work, argument).finally(() => page.close());
}

const inNode = async (source) => [...(await bytesOf((await convert(source)).model))];

/* global pb2onnx, sample */

test('conversions at the same time give the bytes that Node does', async () => {
  const models = await inPage(() =>
    Promise.all([sample, '/models/keyword_spotter/'].map(async (url) => bytesOf((await pb2onnx.convert(url)).model))),
  );
  assert.deepEqual(models, [await inNode(frozenGraph), await inNode(savedModel)]);
});

test('output streams the model', async () => {
  const streamed = await inPage(async () => {
    const { readable, writable } = new TransformStream();
    const [blob] = await Promise.all([new Response(readable).blob(), pb2onnx.convert(sample, { output: writable })]);
    return bytesOf(blob);
  });
  assert.deepEqual(streamed, await inNode(frozenGraph));
});

test('a gzip file of several members is unpacked once for several calls', async () => {
  const { unpacks, model } = await inPage(async () => {
    const files = await pb2onnx.download('/made/packed.bin');
    const unpacks = [];
    const watch = (call) => ({ onProgress: ({ stage }) => stage === 'unpack' && unpacks.push(call) });
    await pb2onnx.inspect(files, watch('inspect'));
    return { model: await bytesOf((await pb2onnx.convert(files, watch('convert'))).model), unpacks };
  });
  assert.deepEqual(new Set(unpacks), new Set(['inspect']));
  assert.deepEqual(model, await inNode(frozenGraph));
});

test("a zip's entry is inflated while the core runs", async () => {
  const model = await inPage(async () => bytesOf((await pb2onnx.convert('/made/text.zip')).model));
  assert.deepEqual(model, await inNode(Buffer.from(scaledRelu)));
});

test('findModels sorts files, and leaves an archive closed', async () => {
  const found = await inPage(async () => {
    const files = await Promise.all(['/made/text.zip', '/models/keyword_spotter'].map((url) => pb2onnx.download(url)));
    return (await pb2onnx.findModels(files.flat())).models.map(({ name, format }) => [name, format]);
  });
  assert.deepEqual(found, [
    ['keyword_spotter', 'saved-model'],
    ['text', null],
  ]);
});

test('after a cancelled or a refused conversion, the next one works', async () => {
  const outcomes = await inPage(async () => {
    const controller = new AbortController();
    const onProgress = ({ stage }) => stage === 'read' && controller.abort();
    const cancelled = await pb2onnx.convert(sample, { onProgress, signal: controller.signal }).catch((error) => error);
    const refused = await pb2onnx.convert(new Blob([])).catch((error) => error);
    return [cancelled.name, refused instanceof pb2onnx.ConversionError, (await pb2onnx.convert(sample)).report.opset];
  });
  assert.deepEqual(outcomes, ['AbortError', true, 18]);
});

test('a converter that could not be loaded is explained, and is loaded again', async () => {
  const failOnce = (page) => page.route('**/pb2onnx.wasm', (route) => route.fulfill({ status: 503 }), { times: 1 });
  const work = async () => [
    await pb2onnx.preload().catch((error) => error.problems[0].code),
    (await pb2onnx.convert(sample)).report.opset,
  ];
  assert.deepEqual(await inPage(work, undefined, failOnce), ['start-failed', 18]);
});

test('a server that lacks CORS is explained', async () => {
  const work = (url) => pb2onnx.convert(url).catch((error) => error.message);
  assert.match(await inPage(work, `${elsewhere.origin}/atrous_segmenter.pb`), /CORS/);
});

test("a release's file is explained, and not asked for", async () => {
  const work = async (url) => {
    globalThis.fetch = () => Promise.reject(new Error('a request was made'));
    return pb2onnx.download(url).catch((error) => error.message);
  };
  assert.match(await inPage(work, 'https://github.com/me/zoo/releases/download/v1/m.zip'), /release's file/);
});
