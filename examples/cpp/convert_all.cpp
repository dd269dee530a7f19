// Converts each model on a thread of its own, to its name with .onnx:  convert_all MODEL.pb...
#include <fstream>
#include <future>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "in_memory.h"

int main(int argc, char** argv) try {
  std::vector<std::future<void>> conversions;
  for (const std::string& path : std::vector<std::string>(argv + 1, argv + argc)) {
    conversions.push_back(std::async(std::launch::async, [path] {
      std::ifstream input(path, std::ios::binary);
      const std::string model = convert_in_memory({std::istreambuf_iterator<char>(input), {}});
      std::ofstream(path + ".onnx", std::ios::binary) << model;
    }));
  }
  for (std::future<void>& conversion : conversions) conversion.get();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
