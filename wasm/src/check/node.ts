// `pb2onnx/check` in Node, on the calling thread. index.ts documents it.
import { convert, reference } from '../node/convert.js';
import { openBlob, Scratch } from '../node/disk.js';
import { openSource } from '../node/input.js';
import { Reading } from '../node/reading.js';
import { runInWorker } from '../node/workers.js';
import { originOf } from '../origins.js';
import type { Conversion } from '../types.js';
import { checkOn, type Platform } from './check.js';
import { missingRuntimes } from './failures.js';
import type * as api from './index.js';
import { takenFiles } from './own-files.js';
import { runtimeFiles } from './runtime-files.js';
import type { Runtimes } from './runtimes.js';

async function withWrittenFiles(conversion: Conversion): Promise<Conversion> {
  const written = originOf(conversion.report)?.written;
  if (conversion.model || !written) return conversion;
  const { model, externalData: external } = written;
  const externalData = external && { name: external.name, data: await openBlob(external.path) };
  return { ...conversion, model: await openBlob(model), externalData };
}

export const check: typeof api.check = async (source, conversion, options = {}) => {
  let runtimes: Runtimes | undefined;
  const [scratch, reading] = [new Scratch(), new Reading()];
  const platform: Platform = {
    convert: (chosen) => convert(source, chosen),
    reference: (chosen) => reference(source, chosen),
    async files() {
      const watcher = { signal: options.signal };
      const given = await reading.filesOf(await openSource(source, scratch, watcher, runInWorker));
      return takenFiles(await reading.unpacked(given, watcher), conversion.report);
    },
    async runtimes(name) {
      const { Runtimes } = await import('./runtimes.js').catch((error: unknown) => {
        throw missingRuntimes(name, error);
      });
      runtimes = new Runtimes(await runtimeFiles(name), (done, total) => options.onNodes?.(done, total));
      await runtimes.load(name);
      return runtimes;
    },
  };
  try {
    return await checkOn(platform, await withWrittenFiles(conversion), options);
  } finally {
    scratch.close();
    reading.close();
    await runtimes?.release();
  }
};
