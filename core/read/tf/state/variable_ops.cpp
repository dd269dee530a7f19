#include "read/tf/state/variable_ops.h"

#include <algorithm>
#include <utility>

#include "read/tf/ops/constants.h"

namespace pb2onnx::tf {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr Renaming kReads[] = {
    {"ReadVariableOp", "Identity"}, {"DestroyTemporaryVariable", "Identity"}, {"ResourceGatherNd", "GatherNd"}};
constexpr Renaming kUpdates[] = {
    {"AssignAdd", "AddV2"}, {"AssignAddVariableOp", "AddV2"}, {"AssignSub", "Sub"}, {"AssignSubVariableOp", "Sub"}};
constexpr Renaming kRowScatters[] = {
    {"ResourceScatterAdd", "TensorScatterAdd"},
    {"ResourceScatterMax", "TensorScatterMax"},
    {"ResourceScatterMin", "TensorScatterMin"},
    {"ResourceScatterSub", "TensorScatterSub"},
    {"ResourceScatterUpdate", "TensorScatterUpdate"},
    {"ScatterAdd", "TensorScatterAdd"},
    {"ScatterMax", "TensorScatterMax"},
    {"ScatterMin", "TensorScatterMin"},
    {"ScatterSub", "TensorScatterSub"},
    {"ScatterUpdate", "TensorScatterUpdate"},
};
constexpr Renaming kElementScatters[] = {
    {"ResourceScatterNdAdd", "TensorScatterAdd"},
    {"ResourceScatterNdMax", "TensorScatterMax"},
    {"ResourceScatterNdMin", "TensorScatterMin"},
    {"ResourceScatterNdSub", "TensorScatterSub"},
    {"ResourceScatterNdUpdate", "TensorScatterUpdate"},
    {"ScatterNdAdd", "TensorScatterAdd"},
    {"ScatterNdMax", "TensorScatterMax"},
    {"ScatterNdMin", "TensorScatterMin"},
    {"ScatterNdSub", "TensorScatterSub"},
    {"ScatterNdUpdate", "TensorScatterUpdate"},
};

std::string_view renamed(std::span<const Renaming> table, std::string_view op) {
  const auto found = std::ranges::find(table, op, &Renaming::first);
  return found == table.end() ? "" : found->second;
}

void become(Program& program, Node& node, std::string_view op, Values inputs, Attributes attributes = {}) {
  node.op = op;
  node.set_inputs(inputs);
  node.attributes = std::move(attributes);
  DTypes types;
  for (const Value* input : inputs) types.push_back(input->dtype());
  const OpSpec& spec = *program.spec(node.op);
  spec.complete(node.attributes, types);
  types.clear();
  for (const ArgSpec& output : spec.outputs) output.append_types(node.attributes, types);
  while (node.outputs().size() < types.size()) node.add_output({types[node.outputs().size()]});
}

Value* add_integer(int64_t number, Node& user) {
  Node& node =
      add_constant(*user.graph(), user.name + "/axis", Tensor::scalar(DType::i32, static_cast<double>(number)), &user);
  return node.output();
}

Attributes only(const Attributes& attributes, bool (*is_kept)(std::string_view name)) {
  Attributes kept;
  for (const auto& entry : attributes) {
    if (is_kept(entry.name)) kept.set(entry.name, entry.value, entry.must_be_read);
  }
  return kept;
}

// Scatter takes rows by their numbers, and one number may update them all; TensorScatter wants both spelt out.
Values as_tensor_scatter_inputs(Program& program, Node& node) {
  Value* rows = add_op(program, "GatherV2", {node.input(0), node.input(1), add_integer(0, node)}, {}, node).output();
  Value* shape = add_op(program, "Shape", {rows}, {}, node).output();
  return {node.input(0), add_op(program, "ExpandDims", {node.input(1), add_integer(-1, node)}, {}, node).output(),
          add_op(program, "BroadcastTo", {node.input(2), shape}, {}, node).output()};
}

bool restate_read(Program& program, Node& node) {
  if (const std::string_view op = renamed(kReads, node.op); !op.empty()) {
    become(program, node, op, node.inputs());
  } else if (node.op == "ResourceGather") {
    const int64_t batch_dims = node.attributes.get<int64_t>("batch_dims");
    Value* axis = add_integer(batch_dims, node);
    become(program, node, "GatherV2", {node.input(0), node.input(1), axis},
           {{"batch_dims", batch_dims, batch_dims != 0}});
  } else if (node.op == "VariableShape") {
    become(program, node, "Shape", node.inputs(), {{"out_type", node.output()->dtype()}});
  } else if (node.op == "VarIsInitializedOp" || node.op == "IsVariableInitialized") {
    become(program, node, "Const", {}, {{"dtype", DType::boolean}, {"value", Tensor::scalar(DType::boolean, 1)}});
  } else {
    return node.op == "NoOp" || node.op == "DisableCopyOnRead";
  }
  return true;
}

bool restate_assignment(Program& program, Node& node) {
  const std::string_view op = node.op;
  const auto is_policy = [](std::string_view name) { return name == "bad_indices_policy"; };
  if (op == "Assign" || op == "AssignVariableOp") {
    become(program, node, "Identity", {node.input(1)});
  } else if (const std::string_view update = renamed(kUpdates, op); !update.empty()) {
    become(program, node, update, node.inputs());
  } else if (op == "StridedSliceAssign" || op == "ResourceStridedSliceAssign") {
    become(program, node, "TensorStridedSliceUpdate", node.inputs(), node.attributes);
  } else if (const std::string_view scatter = renamed(kElementScatters, op); !scatter.empty()) {
    become(program, node, scatter, node.inputs(), only(node.attributes, is_policy));
  } else if (const std::string_view by_rows = renamed(kRowScatters, op); !by_rows.empty()) {
    become(program, node, by_rows, as_tensor_scatter_inputs(program, node), only(node.attributes, is_policy));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Node& add_op(Program& program, std::string_view op, const Values& inputs, Attributes attributes, Node& before) {
  Node& node = before.graph()->add_node(op, {}, {}, &before);
  node.name = cat(before.name, "/", op);
  become(program, node, op, inputs, std::move(attributes));
  return node;
}

Access restate_on_value(Program& program, Node& node) {
  if (!builtin_op_def(node.op)) return Access::unknown;
  if (restate_read(program, node)) return Access::reads;
  return restate_assignment(program, node) ? Access::assigns : Access::unknown;
}

}  // namespace pb2onnx::tf
