// Converts a model, and prints what was done to it:  convert MODEL OUTPUT.onnx
#include <iostream>

#include "convert.h"
#include "files.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: convert MODEL OUTPUT.onnx\n";
    return 2;
  }
  try {
    pb2onnx::Options options;
    options.opset = 17;

    pb2onnx::FileHost host(argv[2]);
    const pb2onnx::Report report = pb2onnx::convert(pb2onnx::model_files(argv[1]), options, host);
    host.commit();

    std::cout << report.before.nodes << " nodes became " << report.after.nodes << "\n";
    for (const pb2onnx::LogEntry& entry : report.log.entries()) std::cout << entry.message << "\n";
    return 0;
  } catch (const pb2onnx::Refusal& refusal) {
    for (const pb2onnx::Problem& problem : refusal.problems()) std::cerr << problem.message << "\n";
    return 1;
  }
}
