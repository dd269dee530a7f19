// In Node, the addresses of the WebAssembly that a reference's runtime does not find by itself.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';

import { missingRuntimes } from './failures.js';
import { LITE_BINARY, type ReferenceName } from './formats.js';
import type { RuntimeFiles } from './references/reference.js';

let lite: string | undefined;

export async function runtimeFiles(name: ReferenceName): Promise<RuntimeFiles> {
  if (name !== 'lite') return {};
  try {
    const path = createRequire(import.meta.url).resolve(`@litertjs/core/wasm/${LITE_BINARY}`);
    return { [LITE_BINARY]: (lite ??= URL.createObjectURL(new Blob([await readFile(path)]))) };
  } catch (error) {
    throw missingRuntimes(name, error);
  }
}
