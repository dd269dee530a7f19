// What feeds data is no part of the model: where a graph decodes or parses its input, the result is the input.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "read/ends.h"
#include "read/tf/wire/program.h"

namespace pb2onnx::tf {

struct Decoding {
  End encoded;               // the old input; without a tensor where a constant stood for it
  std::vector<End> decoded;  // the new ones
  std::string op;
  std::string node;
};

// Saves most graphs a trial. Functions are not searched, since what they decode enters as a string.
bool may_decode(Program& program, const Ends& own);

// The model's graph must have its regions. A decoder in the main graph is cut off at its outputs. Where one lies in a
// loop or a branch, the old input's tensor gets the new type.
std::vector<Decoding> find_decodings(const Model& model);

// The user's word wins: the encoded input stays if it is named as it is, or its decoder is to be passed through.
bool is_wanted_encoded(const Decoding& decoding, const Options& options);

// Once the model has the new inputs. Warns of what the caller must now do.
void finish_decoding(const Decoding& decoding, const Model& model, Log& log);

}  // namespace pb2onnx::tf
