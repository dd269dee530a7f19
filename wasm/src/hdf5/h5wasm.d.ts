// h5wasm's factory. Its package exports only one shared instance, so scripts/package.mjs gives this name.
declare module 'h5wasm-core' {
  export type Library = typeof import('h5wasm').Module;
  export default function createLibrary(options: {
    printErr: (line: string) => void;
    instantiateWasm?: (
      imports: WebAssembly.Imports,
      receive: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
    ) => void;
  }): Promise<Library>;
}
