// A graph has many tensors and few views. Keeping each view once makes a plan small, and equal views one pointer.
#pragma once

#include <deque>

#include "passes/layout/view.h"
#include "support/hash_index.h"

namespace pb2onnx::passes::layout {

class ViewPool {
 public:
  struct Entry {
    View axes;
    const Entry* order;  // the view without its unit axes
  };

  const Entry* add(const View& view);

 private:
  std::deque<Entry> entries_;
  HashIndex index_;
};

using PooledView = const ViewPool::Entry*;

}  // namespace pb2onnx::passes::layout
