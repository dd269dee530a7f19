// The loader of LiteRT.js's WebAssembly, as scripts/package.mjs bundles it.
declare module 'litert-loader' {
  import type { LiteRt } from '@litertjs/core';

  interface Settings {
    wasmBinary: Uint8Array;
    print: (line: string) => void;
    printErr: (line: string) => void;
  }

  export default function load(settings: Settings): Promise<LiteRt['liteRtWasm']>;
}
