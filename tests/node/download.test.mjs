import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { convert, download } from 'pb2onnx';

import { bytesOf, filesOf, frozenGraph, problemsOf, savedModel } from './support.mjs';

const graph = fs.readFileSync(frozenGraph);
const served = { '/graph.pb': graph, '/graph.pb.gz': gzipSync(graph), ...filesOf(savedModel, '/my%20model/') };

const server = http.createServer((request, response) => {
  const [name] = request.url.split('?');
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

test('failures are explained, without the query', async () => {
  const cases = [
    [`${origin}/none.pb?token=secret`, 'http-error', /404.*no such file/],
    [`${origin}/private.pb`, 'http-error', /401.*login/],
    [`${origin}/broken.pb`, 'download-failed', /broken\.pb/],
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

/** Downloads through a stand-in for fetch, and returns the addresses that were asked for. */
async function requestsFor(t, address, answer = () => new Response('model')) {
  const { mock } = t.mock.method(globalThis, 'fetch', async (url) => answer(String(url)));
  await download(address);
  mock.restore();
  assert.ok(mock.calls.every((call) => call.arguments[1].credentials === 'omit'));
  return mock.calls.map((call) => String(call.arguments[0]));
}

test('pages of GitHub and Hugging Face are mapped to their files', async (t) => {
  const raw = 'https://raw.githubusercontent.com/me/zoo';
  const hub = 'https://huggingface.co';
  const cases = {
    'https://github.com/me/zoo/blob/main/a/model.pb?raw=true': `${raw}/main/a/model.pb`,
    'https://github.com/me/zoo/raw/v1/model.pb': `${raw}/v1/model.pb`,
    'https://github.com/me/zoo/tree/main/export': `${raw}/main/export/saved_model.pb`,
    'https://github.com/me/zoo/releases/download/v1/m.zip': 'https://github.com/me/zoo/releases/download/v1/m.zip',
    [`${hub}/me/net/blob/main/model.pb`]: `${hub}/me/net/resolve/main/model.pb`,
    [`${hub}/me/net/resolve/main/model.pb`]: `${hub}/me/net/resolve/main/model.pb`,
    [`${hub}/spaces/me/net/tree/main/export`]: `${hub}/spaces/me/net/resolve/main/export/saved_model.pb`,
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

test("a checkpoint's address brings every shard that its index counts", async (t) => {
  const answer = (url) => new Response(url.endsWith('.index') ? Uint8Array.of(0, 0, 6, 8, 2) : 'bytes');
  const requests = await requestsFor(t, `${origin}/run/model.ckpt-5.meta`, answer);
  const suffixes = ['meta', 'index', 'data-00000-of-00002', 'data-00001-of-00002'];
  assert.deepEqual(
    requests,
    suffixes.map((suffix) => `${origin}/run/model.ckpt-5.${suffix}`),
  );
});
