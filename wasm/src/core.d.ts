/** Emscripten's glue for binding.cpp. The build resolves this name. */
declare module 'pb2onnx-core' {
  export interface Core {
    host?: unknown;
    HEAPU8: Uint8Array;
    _pb2onnx_convert(): number;
    _pb2onnx_inspect(): number;
    _pb2onnx_wanted(): number;
    _pb2onnx_find_models(): number;
    _pb2onnx_reference(): number;
    _pb2onnx_rules(): number;
  }

  export default function createCore(settings: {
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): object;
    printErr(text: string): void;
  }): Promise<Core>;
}
