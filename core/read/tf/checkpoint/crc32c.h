// The checksum of checkpoints.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace pb2onnx::tf {

// The CRC32C of the bytes that gave `crc`, followed by `bytes`. That of no bytes is 0.
uint32_t extend_crc32c(uint32_t crc, std::string_view bytes);

// As files store it.
inline uint32_t masked_crc(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8U; }

}  // namespace pb2onnx::tf
