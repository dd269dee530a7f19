#include "read/tf/ops/op_kinds.h"

#include <initializer_list>

namespace pb2onnx::tf {

bool is_input_op(std::string_view op) {
  return op == "Placeholder" || op == "PlaceholderV2" || op == "IteratorGetNext" || op == "IteratorGetNextSync" ||
         op.starts_with("QueueDequeue");
}

bool is_assignment_op(std::string_view op) {
  if (op.starts_with("Resource")) return !op.starts_with("ResourceGather");
  if (op.starts_with("Scatter")) return op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  return op.starts_with("Assign") || op.starts_with("Apply") || op.starts_with("SparseApply") ||
         op == "StridedSliceAssign" || op == "CountUpTo";
}

bool is_table_op(std::string_view op) {
  return op == "HashTableV2" || op == "HashTable" || op == "AnonymousHashTable" || op == "MutableHashTableV2" ||
         op == "MutableHashTable";
}

std::string_view region_op(std::string_view op) {
  if (op.starts_with("Stateless")) op.remove_prefix(std::string_view("Stateless").size());
  if (op.starts_with('_')) op.remove_prefix(1);
  for (const std::string_view known : {"If", "Case", "While"}) {
    if (op == known) return known;
  }
  return {};
}

bool is_call_op(std::string_view op) {
  return op == "StatefulPartitionedCall" || op == "PartitionedCall" || op == "BatchFunction";
}

bool is_variable_op(std::string_view op) { return op == "VarHandleOp" || op == "VariableV2" || op == "Variable"; }

bool is_switching_op(std::string_view op) {
  return op == "Switch" || op == "Enter" || op == "Merge" || op == "_SwitchN" || op == "Exit" ||
         op == "NextIteration" || op == "LoopCond";
}

std::string_view without_ref(std::string_view op) {
  if (!op.starts_with("Ref")) return op;
  const std::string_view plain = op.substr(3);
  for (const std::string_view known : {"Switch", "Merge", "Enter", "Exit", "NextIteration", "Identity"}) {
    if (plain == known) return plain;
  }
  return op;
}

}  // namespace pb2onnx::tf
