// What a file is, by its content: a model that one of the readers takes, or something that we can name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "read/reader.h"

namespace pb2onnx {

Recognised recognise(const InputFile& file);
// Only what a reader knows it as.
std::optional<Recognised> recognise_model(const InputFile& file);

// For the files beside a model, which Git LFS may have left as pointers.
void refuse_if_pointer(const InputFile& file);

// As much of the file's start as tells what it is.
std::string head_of(const InputFile& file);
bool is_text(std::string_view head);
// A file that is no model. `what` follows "model.pb is".
Recognised stranger(const InputFile& file, std::string_view code, std::string_view what, std::string_view hint,
                    bool is_telling = true);

}  // namespace pb2onnx
