// A SavedModel without signatures still holds the functions that its object had traced.
#pragma once

#include <string>

#include "read/tf/source.h"

namespace pb2onnx::tf {

// Gives the model a signature for each trace: a call in the main graph, with Placeholders for its arguments. The trace
// that suits inference best is named after its function, as `__call__`, and each other after its number too, as
// `__call__[2]`. Returns the names of the traces of `__call__`, in order.
Strings add_traced_functions(ModelSource& source);

}  // namespace pb2onnx::tf
