import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { packTar } from 'modern-tar';
import { convert } from 'pb2onnx';

import { bytesOf, filesOf, frozenGraph, problemsOf, savedModel, scaledRelu } from './support.mjs';

async function zip(files, settings) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...settings });
  for (const [name, bytes] of Object.entries(files))
    await writer.add(name, new Uint8ArrayReader(Uint8Array.from(Buffer.from(bytes))), {
      ...(typeof bytes === 'string' && { unixMode: 0o120777 }),
    });
  return Buffer.from(await writer.close());
}

/** A string stands for a symbolic link. */
async function tar(files) {
  const entry = ([name, body]) =>
    typeof body === 'string'
      ? { header: { name, size: 0, type: 'symlink', linkname: body } }
      : { header: { name, size: body.length }, body };
  return Buffer.from(await packTar(Object.entries(files).map(entry)));
}

async function tarWithoutMagic(name, body) {
  const bytes = await tar({ [name]: body });
  bytes.fill(0, 257, 512).fill(' ', 148, 156);
  const sum = bytes.subarray(0, 512).reduce((total, byte) => total + byte);
  bytes.write(`${sum.toString(8).padStart(6, '0')}\0`, 148);
  return bytes;
}

const modelFrom = async (source, options) => bytesOf((await convert(source, options)).model);
const firstProblem = async (source) => (await problemsOf(convert(source)))[0];

const files = filesOf(savedModel, 'export/');
const graph = fs.readFileSync(frozenGraph);
const backslashed = Object.fromEntries(
  Object.entries(files).map(([name, bytes]) => [name.replaceAll('/', '\\'), bytes]),
);
const litter = {
  '__MACOSX/export/._saved_model.pb': Buffer.from('fork'),
  'export/._saved_model.pb': Buffer.from('fork'),
};

const fromMac = Object.fromEntries([
  ['export/.DS_Store', Buffer.alloc(6000)],
  ['.git/HEAD', Buffer.from('ref')],
  ...Object.entries(files).flatMap(([name, bytes]) => [
    [name.replace(/[^/]*$/, '._$&'), Buffer.from('fork')],
    [name, bytes],
  ]),
]);
const cache = Object.fromEntries(
  Object.entries(files).flatMap(([name, bytes], i) => [
    [`snapshots/${name}`, `${name.replace(/[^/]+/g, '..')}/blobs/${i}`],
    [`blobs/${i}`, bytes],
  ]),
);
const linkedFolders = {
  'export/saved_model.pb': files['export/saved_model.pb'],
  'export/variables': '../weights',
  ...filesOf(`${savedModel}/variables`, 'weights/'),
  latest: 'export',
  'export/itself': '..',
  'export/outside.pb': frozenGraph,
};

const archives = {
  'tar.gz from macOS': async () => gzipSync(await tar(fromMac)),
  'tar of a cache of links': () => tar(cache),
  'zip of a cache of links': () => zip(cache),
  'tar with links to folders': () => tar(linkedFolders),
  'zip after two zero bytes': async () => Buffer.concat([Buffer.alloc(2), await zip(files, { level: 0, offset: 2 })]),
  'bundle beside other files in a zip': async () => zip({ 'a.task': await zip(files), 'notes.txt': Buffer.from('a') }),
  zip: () => zip(files),
  'stored zip64': () => zip(files, { zip64: true, level: 0 }),
  'zip with backslashes': () => zip(backslashed),
  'zip from macOS': () => zip({ ...litter, ...files }),
  'zip with names that climb out': () => zip(filesOf(savedModel, '../../export/')),
  tar: () => tar(files),
  'tar.gz': async () => gzipSync(await tar(filesOf(savedModel, './'))),
  'tar.gz with long names': async () => gzipSync(await tar(filesOf(savedModel, `${'long'.repeat(70)}/`))),
  'tar.gz in a zip': async () => zip({ 'model.tar.gz': gzipSync(await tar(files)) }),
};

for (const [name, make] of Object.entries(archives)) {
  test(`a ${name} gives the model that its folder does`, async () => {
    assert.deepEqual(await modelFrom(await make()), await modelFrom(savedModel));
  });
}

test('a gzipped graph gives the model that the graph does', async () => {
  assert.deepEqual(await modelFrom(gzipSync(graph)), await modelFrom(frozenGraph));
});

test('a gzip file may have several members, and zeros after them', async () => {
  const members = [gzipSync(graph.subarray(0, 100)), gzipSync(''), gzipSync(graph.subarray(100))];
  assert.deepEqual(await modelFrom(Buffer.concat([...members, Buffer.alloc(999)])), await modelFrom(frozenGraph));
});

test('a tar of the V7 format is an archive too', async () => {
  assert.deepEqual(await modelFrom(await tarWithoutMagic('model.pb', graph)), await modelFrom(frozenGraph));
});

test("only the model's files of a zip are inflated", async () => {
  const picture = Buffer.alloc(1_000_000, 0xff);
  const archive = await zip({ 'a.jpg': picture, ...files, 'z.jpg': picture }, { level: 0 });
  archive[500_000] = 0; // which the picture's checksum would show
  assert.deepEqual(await modelFrom(archive), await modelFrom(savedModel));
});

test('a large file that a zip holds uncompressed is verified too', async () => {
  const text = Buffer.from(`${scaledRelu}\n#${'-'.repeat(600_000)}\n`);
  const archive = await zip({ 'model.pbtxt': text }, { level: 0 });
  assert.deepEqual(await modelFrom(archive), await modelFrom(text));
  archive[500_000] ^= 1;
  assert.equal((await firstProblem(archive)).code, 'damaged-archive');
});

test('of several models in an archive, one is chosen by its path', async () => {
  const archive = await zip({ ...filesOf(savedModel, 'a/'), ...filesOf(savedModel, 'b/') });
  const { choices } = await firstProblem(archive);
  assert.equal(choices.length, 2);
  assert.deepEqual(await modelFrom(archive, { model: choices[1] }), await modelFrom(savedModel));
});

test('an archive that is cut short or damaged is refused', async () => {
  const stored = await zip({ 'model.pb': graph }, { level: 0 });
  const whole = [gzipSync(graph), gzipSync(await tar(files)), await tar({ 'model.pb': graph }), await zip(files)];
  const flipped = [stored, gzipSync(graph)].map((bytes) =>
    bytes.map((byte, i) => (i === bytes.length >> 1 ? byte ^ 1 : byte)),
  );
  for (const archive of [...whole.map((bytes) => bytes.subarray(0, bytes.length >> 1)), ...flipped]) {
    assert.equal((await firstProblem(archive)).code, 'damaged-archive');
  }
});

test('a large entry of a zip is inflated whole, and verified', async () => {
  const text = Buffer.from(`${scaledRelu}${'# a comment\n'.repeat(50_000)}`);
  const expected = await modelFrom(text);
  for (const level of [0, 6]) assert.deepEqual(await modelFrom(await zip({ 'a.pbtxt': text }, { level })), expected);
  const damaged = await zip({ 'a.pbtxt': text }, { level: 0 });
  damaged[damaged.lastIndexOf('comment')] ^= 1;
  assert.equal((await firstProblem(damaged)).code, 'damaged-archive');
});

test('an empty or locked archive is named as such', async () => {
  assert.equal((await firstProblem(await zip({}))).code, 'empty-archive');
  assert.equal((await firstProblem(await zip(files, { password: 'secret' }))).code, 'encrypted-archive');
});

test('an archive past a limit is refused', async () => {
  const zeros = gzipSync(Buffer.alloc(16 * 1024 * 1024));
  let nested = graph;
  for (let depth = 0; depth < 5; depth++) nested = gzipSync(nested);
  for (const archive of [Buffer.concat(Array(1000).fill(zeros)), nested]) {
    assert.equal((await firstProblem(archive)).code, 'archive-too-large');
  }
});
