#include "passes/layout/view_pool.h"

namespace pb2onnx::passes::layout {

PooledView ViewPool::add(const View& view) {
  const uint32_t hash = hash_of_numbers<int64_t>(view);
  if (const auto known = index_.find(hash, [&](uint32_t entry) { return entries_[entry].axes == view; })) {
    return &entries_[*known];
  }
  index_.add(hash, entries_.size());
  Entry& entry = entries_.emplace_back(Entry{view, nullptr});
  entry.order = add(without_units(view));
  return &entry;
}

}  // namespace pb2onnx::passes::layout
