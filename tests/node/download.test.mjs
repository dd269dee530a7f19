import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { convert, download } from 'pb2onnx';

import { bytesOf, filesOf, formatFixture, frozenGraph, problemsOf, savedModel } from './support.mjs';

const graph = fs.readFileSync(frozenGraph);
const served = {
  '/graph.pb': graph,
  '/graph.pb.gz': gzipSync(graph),
  ...filesOf(savedModel, '/my%20model/'),
  ...filesOf(formatFixture('sharded'), '/words/'),
  ...filesOf(formatFixture('switches'), '/run/'),
};

const server = http.createServer((request, response) => {
  const [name, failure] = request.url.split('?');
  if (name.endsWith('.index') && failure === 'reset') return response.destroy();
  if (name.endsWith('.index') && Number(failure)) return response.writeHead(Number(failure)).end();
  if (name === '/words') return response.writeHead(200, { 'Content-Type': 'text/html' }).end('<html>A listing');
  if (name === '/private.pb') return response.writeHead(401).end();
  if (name === '/broken.pb')
    return response.writeHead(200, { 'Content-Length': 100 }).write('ab', () => response.destroy());
  if (name === '/endless.pb') return response.write('ab');
  return name in served ? response.end(served[name]) : response.writeHead(404).end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');
after(() => server.close().closeAllConnections());
const origin = `http://127.0.0.1:${server.address().port}`;

const modelFrom = async (source, options) => bytesOf((await convert(source, options)).model);

test('an address converts like its file, with progress in bytes', async () => {
  const seen = [];
  const onProgress = (progress) => progress.stage === 'download' && seen.push(progress);
  assert.deepEqual(await modelFrom(`${origin}/graph.pb`, { onProgress }), await modelFrom(frozenGraph));
  assert.deepEqual(seen.at(-1), { stage: 'download', done: graph.length, total: graph.length });
  assert.deepEqual(await modelFrom(new URL('graph.pb.gz', origin)), await modelFrom(frozenGraph));
});

test("a SavedModel's address brings its variables", async () => {
  const expected = await modelFrom(savedModel);
  for (const address of ['my model', 'my model/', 'my model/saved_model.pb?token=1']) {
    assert.deepEqual(await modelFrom(`${origin}/${address}`), expected);
  }
  assert.deepEqual(await modelFrom(await download(`${origin}/my model/`)), expected);
});

test("an address brings every shard and asset, and a checkpoint's its weights", async () => {
  assert.deepEqual(await modelFrom(`${origin}/words`), await modelFrom(formatFixture('sharded')));
  assert.deepEqual(await modelFrom(`${origin}/run/model-3.meta`), await modelFrom(formatFixture('switches')));
});

test('failures are explained, without the query', async () => {
  const cases = [
    [`${origin}/none.pb?token=secret`, 'http-error', /404.*no such file/],
    [`${origin}/private.pb`, 'http-error', /401.*login/],
    [`${origin}/broken.pb`, 'download-failed', /connection broke after .*broken\.pb/],
    [`${origin}/my model/?429`, 'http-error', /variables\.index answered with HTTP 429/],
    [`${origin}/my model/?403`, 'http-error', /variables\.index answered with HTTP 403/],
    [`${origin}/my model/?reset`, 'download-failed', /variables\.index/],
    [`${origin}/my model/?404`, 'missing-variables', /variables/],
    [`${origin}/nothing/`, 'http-error', /404/],
    [`${origin.replace('//', '//me:secret@')}/graph.pb`, 'invalid-url', /credentials/],
    [new URL('data:,abc'), 'invalid-url', /http or https/],
  ];
  for (const [address, expectedCode, expected] of cases) {
    const [{ code, message, hint }] = await problemsOf(convert(address));
    assert.equal(code, expectedCode);
    assert.match(`${message} ${hint}`, expected);
    assert.doesNotMatch(message, /secret/);
  }
});

test('a download can be cancelled', async () => {
  const controller = new AbortController();
  const onProgress = ({ done }) => done > 0 && controller.abort();
  await assert.rejects(convert(`${origin}/endless.pb`, { onProgress, signal: controller.signal }), {
    name: 'AbortError',
  });
});

test('a download that has stalled says so', async (t) => {
  const { setTimeout: set } = globalThis;
  t.mock.method(globalThis, 'setTimeout', (work, time, ...rest) => set(work, time === 30_000 ? 300 : time, ...rest));
  assert.match((await problemsOf(download(`${origin}/endless.pb`)))[0].message, /endless\.pb has stalled/);
});

/** Downloads through a stand-in for fetch, and returns the addresses that were asked for. */
async function requestsFor(t, address, answer = () => new Response('model')) {
  const { mock } = t.mock.method(globalThis, 'fetch', async (url) => answer(String(url)));
  await download(address);
  mock.restore();
  assert.ok(mock.calls.every((call) => call.arguments[1].credentials === 'omit'));
  return mock.calls.map((call) => String(call.arguments[0]));
}

test('pages of GitHub, Hugging Face and TensorFlow Hub are mapped to their files', async (t) => {
  const raw = 'https://raw.githubusercontent.com/me/zoo';
  const hub = 'https://huggingface.co';
  const cases = {
    'https://github.com/me/zoo/blob/main/a/model.pb?raw=true': `${raw}/main/a/model.pb`,
    'https://github.com/me/zoo/raw/v1/model.pb': `${raw}/v1/model.pb`,
    'https://github.com/me/zoo/tree/main/model.pb': `${raw}/main/model.pb`,
    'https://tfhub.dev/me/net/2': 'https://tfhub.dev/me/net/2?tf-hub-format=compressed',
    'https://tfhub.dev/me/lite-model/net/1': 'https://tfhub.dev/me/lite-model/net/1?lite-format=tflite',
    'https://tfhub.dev/me/tfjs-model/net/1': 'https://tfhub.dev/me/tfjs-model/net/1/model.json?tfjs-format=file',
    'https://github.com/me/zoo/releases/download/v1/m.zip': 'https://github.com/me/zoo/releases/download/v1/m.zip',
    [`${hub}/me/net/blob/main/model.pb`]: `${hub}/me/net/resolve/main/model.pb`,
    [`${hub}/me/net/resolve/main/model.pb`]: `${hub}/me/net/resolve/main/model.pb`,
    [`${hub}/spaces/me/net/tree/main/export`]: `${hub}/spaces/me/net/resolve/main/export`,
    [`${hub}/me/net`]: `${hub}/me/net/resolve/main/saved_model.pb`,
  };
  for (const [page, file] of Object.entries(cases)) assert.equal((await requestsFor(t, page))[0], file);
});

test('a Git LFS pointer on GitHub is followed', async (t) => {
  const pointer = 'version https://git-lfs.github.com/spec/v1\n';
  const answer = (url) =>
    new Response(url.includes('//raw.') ? pointer : 'model', { headers: { 'Content-Length': '50' } });
  const requests = await requestsFor(t, 'https://github.com/me/zoo/blob/main/model.pb', answer);
  assert.equal(requests.at(-1), 'https://media.githubusercontent.com/media/me/zoo/main/model.pb');
});

test("a GitHub folder's page brings its model", async (t) => {
  const files = filesOf(savedModel, 'https://raw.githubusercontent.com/me/zoo/main/export/');
  const answer = (url) => new Response(files[url], { status: url in files ? 200 : 404 });
  const requests = await requestsFor(t, 'https://github.com/me/zoo/tree/main/export', answer);
  assert.ok(requests.at(-1).endsWith('export/variables/variables.data-00000-of-00001'), requests.at(-1));
});

test("a model's own text stays a file's name, and leads no request out of its folder", async (t) => {
  const shardRequests = async (shard) => {
    const manifest = { format: 'graph-model', modelTopology: {}, weightsManifest: [{ paths: [shard], weights: [] }] };
    const answer = (url) => new Response(url.endsWith('.json') ? JSON.stringify(manifest) : 'bytes');
    return (await requestsFor(t, `${origin}/m/model.json`, answer)).slice(1);
  };
  assert.deepEqual(await shardRequests('a b?#'), [`${origin}/m/a%20b%3F%23`]);
  assert.deepEqual(await shardRequests('../secret'), []);
});
