// A checkpoint's .index file: a LevelDB table.
#pragma once

#include <map>
#include <string>

#include "support/bytes.h"

namespace pb2onnx::tf {

using IndexEntries = std::map<std::string, std::string, std::less<>>;

bool is_checkpoint_index(const ByteSource& source);

// Verifies each block's checksum. Throws Malformed, or a Refusal past a limit.
IndexEntries read_checkpoint_index(const ByteSource& source);

}  // namespace pb2onnx::tf
