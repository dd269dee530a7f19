// Included ahead of ONNX's op definitions. Built without doc strings, ONNX discards each description at run time, but
// the text would still be in the WebAssembly.
#pragma once

#include <onnx/defs/schema.h>

#define SetDoc(...) SetDoc("")
#define Attr(name, description, ...) Attr(name, "", __VA_ARGS__)
#define Input(index, name, description, ...) Input(index, name, "", __VA_ARGS__)
#define Output(index, name, description, ...) Output(index, name, "", __VA_ARGS__)
