// The parts of the browser's worker that can run in Node.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { convert } from '../../dist/node.js';
import { importSource } from '../browser/source.mjs';

const { BlobBytes, BlockCache } = await importSource('wasm/src/browser/blob-bytes.ts');
const { rehearse } = await importSource('wasm/src/browser/rehearsal.ts');
const MB = 1024 * 1024;

/** Stands for a file in which each four bytes hold their own number. It counts what is read of it. */
function numberedFile(size) {
  const file = { size, bytesRead: 0, slice: (start, end) => ({ file, start, size: Math.min(end, size) - start }) };
  return file;
}

globalThis.FileReaderSync = class {
  readAsArrayBuffer({ file, start, size }) {
    const numbers = new Uint32Array(Math.max(0, size) / 4);
    for (let i = 0; i < numbers.length; i++) numbers[i] = start / 4 + i;
    file.bytesRead += numbers.byteLength;
    return numbers.buffer;
  }
};

function assertReads(bytes, offset, size) {
  const numbers = new Uint32Array(size / 4);
  bytes.read(offset, new Uint8Array(numbers.buffer));
  assert.equal(
    numbers.findIndex((number, i) => number !== offset / 4 + i),
    -1,
  );
}

test('any range of a Blob reads right, whether or not the cache can hold the file', () => {
  let seed = 1;
  const below = (limit) => 4 * ((seed = (seed * 48271) % 0x7fffffff) % (limit / 4));
  for (const size of [41 * MB + 12, 5000 * MB]) {
    const bytes = new BlobBytes(numberedFile(size), new BlockCache());
    for (let turn = 0; turn < 30; turn++) {
      const [length, offset] = [below([1024, MB, 9 * MB][turn % 3]), below(size - 10 * MB - (size % MB))];
      assertReads(bytes, offset, length);
      assertReads(bytes, offset + length, 4096);
    }
    assertReads(bytes, size - 8, 8);
    assert.throws(() => bytes.read(size - 8, new Uint8Array(12)), /cannot read the file/);
  }
});

test('a file that fits the cache is read once, and a larger one is not kept whole', () => {
  const passesOver = (size) => {
    const bytes = new BlobBytes(numberedFile(size), new BlockCache());
    for (let at = 0; at < 2 * size; at += MB / 2) assertReads(bytes, at % size, 16);
    return Math.round(bytes.blob.bytesRead / size);
  };
  assert.equal(passesOver(100 * MB), 1);
  assert.equal(passesOver(300 * MB), 2);
});

test('of a larger file, runs that lie far apart are all that is read', () => {
  const bytes = new BlobBytes(numberedFile(600 * MB), new BlockCache());
  for (let run = 0; run < 20; run++) assertReads(bytes, run * 8 * MB, MB / 2);
  assert.equal(bytes.blob.bytesRead, 10 * MB);
});

test('the network that warms the worker up converts', async () => {
  const { report } = await rehearse({
    convert({ files: [{ data }] }) {
      const text = new Uint8Array(data.size);
      data.read(0, text);
      return convert(text);
    },
  });
  assert.equal(report.after.ops.Conv, 2);
});
