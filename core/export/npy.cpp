#include "export/export.h"

namespace pb2onnx {

std::string npy_header(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::string || dtype == DType::bf16) {
    refuse("unsupported-type", cat("A state variable is of type ", dtype, ", which a .npy file cannot hold."),
           "Leave --state-inputs at its default.");
  }
  const char* kind = name_of(dtype).data();  // NumPy's codes are the names' first letters
  std::string header =
      cat("{'descr': '<", std::string(1, *kind), byte_width(dtype), "', 'fortran_order': False, 'shape': (",
          join(tensor.shape(), ", "), tensor.rank() == 1 ? "," : "", "), }");
  constexpr size_t kPreamble = 10;
  constexpr size_t kAlignment = 64;
  header.append(kAlignment - 1 - ((kPreamble + header.size()) % kAlignment), ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size() & 0xff),
                                       static_cast<char>(header.size() >> 8)};
  return cat("\x93NUMPY", version_and_length, header);
}

}  // namespace pb2onnx
