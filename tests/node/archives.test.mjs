import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { packTar } from 'modern-tar';
import { convert } from 'pb2onnx';

import { bytesOf, filesOf, frozenGraph, problemsOf, savedModel } from './support.mjs';

async function zip(files, settings) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...settings });
  for (const [name, bytes] of Object.entries(files))
    await writer.add(name, new Uint8ArrayReader(Uint8Array.from(bytes)));
  return Buffer.from(await writer.close());
}

async function tar(files) {
  return Buffer.from(
    await packTar(Object.entries(files).map(([name, body]) => ({ header: { name, size: body.length }, body }))),
  );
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

const archives = {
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
