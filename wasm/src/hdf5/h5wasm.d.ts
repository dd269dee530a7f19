// h5wasm's factory. Its package exports only one shared instance, so the build gives these names.
declare module 'h5wasm-core' {
  export type Library = typeof import('h5wasm').Module;
  export default function createLibrary(options: { printErr: (line: string) => void }): Promise<Library>;
}

/** The same without its WebAssembly. */
declare module 'h5wasm-script' {
  export default function createLibrary(options: {
    instantiateWasm(
      imports: WebAssembly.Imports,
      receive: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
    ): void;
  }): Promise<typeof import('h5wasm').Module>;
}
