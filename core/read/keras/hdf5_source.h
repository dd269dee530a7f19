// HDF5 is read by its own library, which the core does not hold. A host that has it gives files that are also this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace pb2onnx {

class Hdf5Source {
 public:
  virtual ~Hdf5Source() = default;

  // The object at an absolute path, as JSON:
  //   a group    {"children": ["name"]}
  //   a dataset  {"type": "float32", "shape": [3, 2], "offset": 6144}, with an offset only where its bytes lie in the
  //              file in one piece, little-endian; the type is "other" where it is no plain number
  //   otherwise  {"error": "the cause"}, or {} where nothing is there
  virtual std::string describe(const std::string& path) const = 0;
  // Those of its attributes that hold text, as {"attributes": {"name": ["text"]}}; or {"error": "the cause"}.
  virtual std::string attributes(const std::string& path) const = 0;
  // Bytes of a dataset that has no offset.
  virtual void read_dataset(const std::string& path, uint64_t offset, std::span<std::byte> out) const = 0;
};

}  // namespace pb2onnx
