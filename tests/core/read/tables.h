// Writes the LevelDB tables that index checkpoints.
#pragma once

#include <string>
#include <string_view>

#include "read/tf/checkpoint/crc32c.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::testing {

inline void append_little_endian(std::string& out, uint64_t number, int bytes) {
  for (int i = 0; i < bytes; ++i) out += static_cast<char>(number >> (8 * i));
}

// Appends the block with its trailer, and returns its handle.
inline std::string append_block(std::string& table, std::string_view block, char compression = 0) {
  std::string handle;
  tf::put_varint(handle, table.size());
  tf::put_varint(handle, block.size());
  const std::string typed = std::string(block) + compression;
  table += typed;
  append_little_endian(table, tf::masked_crc(tf::extend_crc32c(0, typed)), 4);
  return handle;
}

// A table with right checksums around one data block, whatever that holds.
inline std::string table_around(std::string_view block, char compression = 0) {
  std::string table;
  const std::string data_handle = append_block(table, block, compression);
  const std::string index =
      std::string{0, 0, static_cast<char>(data_handle.size())} + data_handle + std::string(4, '\0');
  std::string footer = std::string(2, '\0') + append_block(table, index);
  footer.resize(40);
  append_little_endian(footer, 0xdb4775248b80fb57, 8);
  return table + footer;
}

}  // namespace pb2onnx::testing
