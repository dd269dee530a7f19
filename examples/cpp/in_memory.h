// The converter as a shared library, which shows nothing of its own protobuf and ONNX to the program.
#pragma once

#include <string>

// From a model's one file to the ONNX model. Throws a std::exception that says why not. Threads may call it at once.
std::string convert_in_memory(std::string model);
