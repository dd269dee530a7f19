// A native command, for development and benchmarks. The npm package has the one with flags and archives.
#include <iostream>
#include <string>

#include "api/json.h"
#include "convert.h"
#include "files.h"

namespace pb2onnx {
namespace {

// Names come from the model, and must not drive the terminal.
void print_line(std::string text) {
  for (char& letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = '?';
  }
  std::cerr << text + '\n';
}

void run(const char* model, const char* output, const char* options) {
  FileHost host(output);
  const Report report = convert(model_files(model), options_from_json(options), host);
  host.commit();
  std::cout << report_to_json(report) << '\n';
}

}  // namespace
}  // namespace pb2onnx

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) {
    pb2onnx::print_line("Usage: pb2onnx-native MODEL OUTPUT.onnx [OPTIONS_AS_JSON]");
    return 2;
  }
  pb2onnx::run(argv[1], argv[2], argc == 4 ? argv[3] : "{}");
  return 0;
} catch (const pb2onnx::Refusal& refusal) {
  std::cout << pb2onnx::problems_to_json(refusal.problems()) << '\n';
  for (const pb2onnx::Problem& problem : refusal.problems()) {
    pb2onnx::print_line("error [" + problem.code + "]: " + problem.message + " " + problem.hint);
  }
  return 1;
}
