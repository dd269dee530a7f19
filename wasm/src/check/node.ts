// `pb2onnx/check` in Node, on the calling thread. index.ts documents it.
import { convert, reference } from '../node/convert.js';
import { checkOn, type Platform } from './check.js';
import type * as api from './index.js';
import { missingRuntimes } from './missing.js';
import type { Runtimes } from './runtimes.js';

async function loadRuntimes(): Promise<Runtimes> {
  const { Runtimes } = await import('./runtimes.js').catch((error: unknown) => Promise.reject(missingRuntimes(error)));
  const runtimes = new Runtimes();
  await runtimes.configure();
  return runtimes;
}

export const check: typeof api.check = async (source, conversion, options = {}) => {
  let runtimes: Runtimes | undefined;
  const platform: Platform = {
    convert: (chosen) => convert(source, chosen),
    reference: (chosen) => reference(source, chosen),
    runtimes: async () => (runtimes = await loadRuntimes()),
  };
  try {
    return await checkOn(platform, conversion, options);
  } finally {
    await runtimes?.release();
  }
};
