// The worker's script. It is a classic one and loads nothing itself, so it runs from a Blob and from file://.
import CRC32 from 'crc-32';

import { readsModel } from '../actions.js';
import { needsUnpacking } from '../archive/sniff.js';
import type { Storage } from '../archive/storage.js';
import { BlobBuilder, storeInBlob } from '../blob-builder.js';
import { Engine, type OutputKind } from '../engine.js';
import { unexpected } from '../errors.js';
import type { ModelFile } from '../files.js';
import { startHdf5From } from '../hdf5/in-worker.js';
import { throttled } from '../progress.js';
import type { Progress } from '../types.js';
import { cannotStart, fetchAsset } from './assets.js';
import { BlobBytes, BlockCache } from './blob-bytes.js';
import { BlobSink } from './blob-sink.js';
import type { FromWorker, Result, Task, ToWorker } from './protocol.js';
import { rehearse } from './rehearsal.js';

let engine: Promise<Engine>;
let hasHadTask = false;

function send(message: FromWorker): void {
  postMessage(message);
}

const progressSender = (): ((progress: Progress) => void) => throttled((progress) => send({ progress }));

function preload(file: BlobBytes): Promise<void> {
  const onProgress = progressSender();
  let done = 0;
  return file.preload((size) => onProgress({ stage: 'read', done: (done += size), total: file.size }));
}

async function compileFrom(address: string): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(await fetchAsset(address));
  } catch (error) {
    throw cannotStart(error);
  }
}

async function openFiles({ action, files: given }: Task): Promise<ModelFile[]> {
  const cache = new BlockCache();
  const files = given.map(({ path, data }) => ({ path, data: new BlobBytes(data, cache) }));
  // A lone file holds its own weights, and nearly all of them will be read.
  if (action === 'convert' && files.length === 1) await preload(files[0]!.data);
  if (!readsModel(action) || !needsUnpacking(files)) return files;
  const { unpack } = await import('../archive/unpack.js');
  const storage: Storage = {
    store: async (stream) => new BlobBytes(await storeInBlob(stream), cache),
    storeNow(pieces) {
      const builder = new BlobBuilder();
      for (const piece of pieces) builder.add(piece);
      return new BlobBytes(builder.toBlob(), cache);
    },
    crc32: CRC32.buf,
  };
  const unpacked = await unpack(files, storage, { onProgress: progressSender() });
  // A zip's entries are inflated only as they are read.
  if (files.length === 1 && unpacked.every(({ data }) => data instanceof BlobBytes))
    send({ unpacked: unpacked.map(({ path, data }) => ({ path, data: data.blob! })) });
  return unpacked;
}

async function perform(task: Task): Promise<Result> {
  const { action, options } = task;
  const sinks: { kind: OutputKind; name: string; sink: BlobSink }[] = [];
  const open = (kind: OutputKind, name: string): BlobSink => {
    const sink = new BlobSink();
    sinks.push({ kind, name, sink });
    return sink;
  };
  const json = await (
    await engine
  )[action]({ files: await openFiles(task), options, open, onProgress: progressSender() });
  const outputs = sinks.map(async ({ kind, name, sink }) => ({ kind, name, data: await sink.finish() }));
  return { json, outputs: await Promise.all(outputs) };
}

addEventListener('message', ({ data }: MessageEvent<ToWorker>) => {
  if ('wasm' in data) {
    engine = WebAssembly.compile(data.wasm).then(
      (module) =>
        new Engine(
          module,
          () => compileFrom(data.allFormats),
          () => startHdf5From(data.hdf5),
        ),
    );
    // The first task reports a failure.
    engine.then((ready) => (hasHadTask ? undefined : rehearse(ready))).catch(() => {});
  } else {
    hasHadTask = true;
    perform(data.task).then(
      (result) => send({ result }),
      (error) => send({ problems: unexpected(error).problems }),
    );
  }
});
