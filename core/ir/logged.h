// How nodes appear in the log.
#pragma once

#include <string>

#include "api/log.h"
#include "ir/graph.h"

namespace pb2onnx {

LoggedNode logged(const Node& node);
Strings names_of(const Origins& origins);
// Fills "{ops}" and "{name}" in, as `applied` describes. Without `ops`, it names those of the origins.
std::string fill_in(std::string_view sentence, const Origins& origins, Strings ops = {});

}  // namespace pb2onnx
