// `pb2onnx/check` in Node, on the calling thread. index.ts documents it.
import { convert, reference } from '../node/convert.js';
import { Disk } from '../node/disk.js';
import { openSource } from '../node/input.js';
import { checkOn, type Platform } from './check.js';
import { missingRuntimes } from './failures.js';
import type * as api from './index.js';
import { takenFiles } from './own-files.js';
import { runtimeFiles } from './runtime-files.js';
import type { Runtimes } from './runtimes.js';

export const check: typeof api.check = async (source, conversion, options = {}) => {
  let runtimes: Runtimes | undefined;
  const disk = new Disk();
  const platform: Platform = {
    convert: (chosen) => convert(source, chosen),
    reference: (chosen) => reference(source, chosen),
    files: async () => takenFiles(await openSource(source, disk, { signal: options.signal }), conversion.report),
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
    return await checkOn(platform, conversion, options);
  } finally {
    disk.close();
    await runtimes?.release();
  }
};
