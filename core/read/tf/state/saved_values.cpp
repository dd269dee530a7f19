#include "read/tf/state/saved_values.h"

#include <algorithm>
#include <set>

#include "read/limits.h"
#include "read/paths.h"
#include "read/tf/instantiate.h"
#include "read/tf/ops/constants.h"
#include "read/tf/ops/op_kinds.h"
#include "read/tf/state/vocabulary.h"
#include "read/tf/wire/decode.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kVariables{"bind_variable"};
constexpr Topic kTables{"fill_table"};

bool fills_table(std::string_view op) {
  return group_of(op) == OpGroup::fills_table || group_of(op) == OpGroup::fills_table_from_text;
}

bool reads_text_file(const Node& node) { return group_of(node.op) == OpGroup::fills_table_from_text; }

Node* source_of(const Value* value) {
  while (value && value->producer_if("Identity")) value = value->producer()->input(0);
  return value ? value->producer() : nullptr;
}

// Variables and tables have separate names.
std::string writer_key(const Node& resource) {
  return cat(is_table_op(resource.op) ? "table " : "variable ", resource_key(resource));
}

// What a saver that TensorFlow makes at load time would restore: the variable's own name, or its part of a larger one.
std::pair<std::string, std::string> key_and_slice(const proto::MetaGraphDef& meta, const std::string& name) {
  for (const std::string& bytes : collection(meta, "variables").bytes_list().value()) {
    proto::VariableDef variable;
    if (!parse_into(variable, bytes) || parse_edge(variable.variable_name()).node != name) continue;
    const auto& part = variable.save_slice_info_def();
    if (part.full_name().empty() || part.var_offset_size() != part.var_shape_size()) break;
    Strings extents;
    for (int axis = 0; axis < part.var_shape_size(); ++axis)
      extents.push_back(cat(part.var_offset(axis), ",", part.var_shape(axis)));
    const std::vector<int64_t> shape(part.full_shape().begin(), part.full_shape().end());
    return {part.full_name(), cat(join(shape, " "), " ", join(extents, ":"))};
  }
  return {name, ""};
}

std::string as_control_edge(std::string_view name) { return cat("^", parse_edge(name).node); }

void check_fit(const Variable& variable, const Tensor& value) {
  const DType dtype = variable.node->output()->dtype();
  const std::optional<Ints>& sizes = variable.shape.sizes;
  // An old Variable's empty shape is an unknown one.
  const bool fits =
      !sizes || sizes->empty() ||
      std::ranges::equal(*sizes, value.shape(), [](int64_t size, int64_t saved) { return size < 0 || size == saved; });
  if (fits && value.dtype() == dtype) return;
  refuse("mismatched-weights",
         cat("The variable ", variable.node->name, " is ", dtype, sizes.value_or(Ints{}), ", but its saved value is ",
             value.dtype(), value.shape(), "."),
         "Give the weights that were saved with this graph.");
}

void give_contents(Node& table, Value* keys, Value* values) {
  const Tensor* known_keys = constant_behind(keys);
  const Tensor* known_values = constant_behind(values);
  Values inputs{keys, values};
  if (group_of(table.op) == OpGroup::mutable_table) {
    // A dense table has two inputs of its own: the keys that mark its unused buckets.
    inputs.insert(inputs.end(), table.inputs().begin(), table.inputs().end());
  } else if (const auto twice = known_keys && known_values ? find_conflict(*known_keys, *known_values) : std::nullopt) {
    refuse_invalid(cat("The table ", table.name, " gives the key ", twice->key, " two different values."));
  }
  const auto value_shape = table.attributes.get<DeclaredShape>("value_shape", {});
  table.op = "HashTableV2";
  table.set_inputs(inputs);
  table.output()->type.dtype = DType::resource;
  table.attributes = {{"key_dtype", keys->dtype()}, {"value_dtype", values->dtype()}, {"container", ""},
                      {"shared_name", ""},          {"use_node_name_sharing", false}, {"value_shape", value_shape}};
}

}  // namespace

bool connect_tables(Graph& graph, Flaws& flaws) {
  const Nodes nodes = graph.all_nodes();
  const Node* changer = nullptr;
  std::vector<std::pair<Node*, const Node*>> filled;
  for (const Node* node : nodes) {
    if (group_of(node->op) == OpGroup::changes_table) changer = node;
    if (!fills_table(node->op) || reads_text_file(*node) || node->inputs().size() != 3 || flaws.find(*node)) continue;
    Node* table = source_of(node->input(0));
    if (table && group_of(table->op) == OpGroup::constant_table && !flaws.find(*table)) {
      filled.emplace_back(table, node);
    } else {
      changer = node;
    }
  }
  for (const auto& [table, filler] : filled) give_contents(*table, filler->input(1), filler->input(2));
  for (const Node* node : changer ? nodes : Nodes()) {
    if (group_of(node->op) != OpGroup::mutable_table) continue;
    flaws.add(*node, {"unsupported-state",
                      cat("The model changes the table ", node->name, " as it runs, in ", changer->name,
                          ". ONNX has only constant tables."),
                      "Name the look-up's result as an input."});
  }
  return !filled.empty();
}

SavedValues::Loader SavedValues::load(const Strings& roots) {
  Program& program = *source_.program;
  Graph& graph = module_.add_graph();
  Feeds feeds;
  for (const proto::AssetFileDef& file : assets_of(source_.meta)) {
    const EdgeName edge = parse_edge(file.tensor_info().name());
    if (const int node = program.main().find(edge.node); node != kNoNode) {
      feeds[{node, edge.port}] =
          add_constant(graph, std::string(edge.node), Tensor::from_strings({}, {file.filename()})).output();
    }
  }
  Loader loader;
  Log unheard(false);
  instantiate(program, graph, roots, feeds, loader.flaws, unheard);
  for (const Node* node = graph.first(); node; node = node->next()) {
    if (node->op != "Assign" && node->op != "AssignVariableOp" && !fills_table(node->op)) continue;
    const Node* target = source_of(node->input(0));
    if (!target || loader.flaws.find(*node) || loader.flaws.find(*target) || node->op == "InitializeTableFromDataset")
      continue;
    if (fills_table(node->op) ? is_table_op(target->op) : is_variable_op(target->op))
      loader.writers[writer_key(*target)] = node;
  }
  return loader;
}

SavedValues::Loader& SavedValues::initialiser() {
  if (initialiser_) return *initialiser_;
  Strings roots;
  const Body& body = source_.program->main();
  for (int i = 0; i < body.size(); ++i) {
    if (fills_table(body[i].op)) roots.push_back(as_control_edge(body[i].name));
  }
  for (const auto& signature : source_.meta.signature_def()) {
    if (signature.key() != "__saved_model_init_op") continue;
    for (const auto& output : signature.value().outputs()) roots.push_back(as_control_edge(output.value().name()));
  }
  for (const std::string_view name : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    for (const std::string& node : collection(source_.meta, name).node_list().value())
      roots.push_back(as_control_edge(node));
  }
  return initialiser_.emplace(load(roots));
}

SavedValues::Loader& SavedValues::restorer() {
  if (!restorer_) restorer_ = load({as_control_edge(source_.meta.saver_def().restore_op_name())});
  return *restorer_;
}

// TensorFlow restores first and then runs the init op, which therefore has the last word.
const Node* SavedValues::find_writer(const std::string& key) {
  if (const auto found = initialiser().writers.find(key); found != initialiser().writers.end()) return found->second;
  const auto found = restorer().writers.find(key);
  return found == restorer().writers.end() ? nullptr : found->second;
}

Checkpoint& SavedValues::checkpoint() {
  if (source_.checkpoint_prefix.empty()) {
    refuse("not-frozen", cat(source_.path, " is not frozen: it has variables or tables, but not their values."),
           "Give its checkpoint (the .meta, .index and .data files) or its SavedModel, or freeze the graph first.");
  }
  return checkpoint_ ? *checkpoint_ : checkpoint_.emplace(source_);
}

std::optional<Tensor> SavedValues::tensor_of(const Value* value) {
  for (int steps = 0; steps < kMaxNesting; ++steps) {
    if (const Tensor* constant = constant_behind(value)) return *constant;
    const Node& node = *value->producer();
    if (initialiser().flaws.find(node) || (restorer_ && restorer_->flaws.find(node))) break;
    if (node.op == "RestoreV2") {
      const Tensor* keys = constant_behind(node.input(1));
      const Tensor* slices = constant_behind(node.input(2));
      const size_t index = value->output_index();
      const auto lists_it = [&](const Tensor* list) {
        return list && list->dtype() == DType::string && index < list->strings().size();
      };
      if (!lists_it(keys) || !lists_it(slices)) break;
      return checkpoint().read(keys->strings()[index], slices->strings()[index]);
    }
    if (node.op == "Restore" || node.op == "RestoreSlice") checkpoint();
    const Node* writer = is_variable_op(node.op) ? find_writer(writer_key(node)) : nullptr;
    if (!writer && node.op != "Identity" && node.op != "ReadVariableOp") break;
    value = writer ? writer->input(1) : node.input(0);
  }
  return std::nullopt;
}

// Copies the nodes that compute a loader's value to before `user`. Lowering folds them.
Value* SavedValues::graft(Value* value, Node& user) {
  Graph& graph = *user.graph();
  std::unordered_map<const Value*, Value*> copies;
  std::map<uint32_t, const Node*> nodes;  // ids follow the loader's order
  std::set<uint32_t> seen;
  for (Values waiting{value}; !waiting.empty();) {
    const Value* next = waiting.back();
    waiting.pop_back();
    if (!seen.insert(next->id()).second) continue;
    const Node& node = *next->producer();
    if (const auto tensor = tensor_of(next)) {
      copies[next] = add_constant(graph, node.name, *tensor, &user).output();
      continue;
    }
    const OpSpec* spec = source_.program->spec(node.op);
    if (!spec || spec->is_stateful || is_input_op(node.op) || is_switching_op(node.op) || !node.regions().empty() ||
        initialiser().flaws.find(node) || restorer().flaws.find(node)) {
      refuse("unsupported-state",
             cat("The value of ", user.name, " is made at load time by ", node.name, " (", node.op,
                 "), which cannot be converted."),
             "Freeze the graph in TensorFlow.");
    }
    nodes[node.id()] = &node;
    waiting.insert(waiting.end(), node.inputs().begin(), node.inputs().end());
  }
  for (const auto& [id, node] : nodes) {
    Values inputs;
    for (const Value* input : node->inputs()) inputs.push_back(copies.at(input));
    Node& copy = graph.add_node(node->op, inputs, node->attributes, &user);
    copy.name = node->name;
    for (const Value* output : node->outputs()) copies.try_emplace(output, copy.add_output(output->type));
  }
  return copies.at(value);
}

void SavedValues::bind(const Variable& variable) {
  Node& node = *variable.node;
  const Node* writer = find_writer("variable " + variable.key);
  const auto restored = [&] {
    const auto [key, slice] = key_and_slice(source_.meta, node.name);
    return checkpoint().read(key, slice);
  };
  const std::optional<Tensor> value = writer ? tensor_of(writer->input(1)) : restored();
  if (!value) {
    node.set_inputs({graft(writer->input(1), node)});
    node.op = "Identity";
    node.attributes = {{"T", node.output()->dtype()}};
    return;
  }
  check_fit(variable, *value);
  node.op = "Const";
  node.attributes = {{"dtype", value->dtype()}, {"value", *value, true}};
  if (log_.keeps_rewrites())
    log_.note(kVariables, cat("Gave the variable ", node.name, " its saved value, ", value->dtype(), value->shape()),
              {node.name});
}

const InputFile& SavedValues::asset(const Node& table, const Value* path) {
  const std::optional<Tensor> given = tensor_of(path);
  if (!given || given->dtype() != DType::string || given->size() != 1) {
    refuse("missing-asset",
           cat("The table ", table.name, " is filled from a file whose name is known only at run time."));
  }
  const std::string relative = asset_path(given->strings().front());
  if (const InputFile* file = file_beside(source_.files, source_.path, relative)) return *file;
  const std::string_view name = file_name_of(relative);
  refuse("missing-asset", cat("The table ", table.name, " is filled from the file ", name, ", which is missing."),
         "Give the model's whole folder, with that file in it or in assets/.");
}

void SavedValues::fill(Node& table) {
  const Node* writer = find_writer(writer_key(table));
  if (!writer) {
    refuse("missing-table", cat("Nothing in the model fills the table ", table.name, "."),
           "Keep the tables' initialiser among the outputs when you freeze the graph, or give the SavedModel.");
  }
  if (reads_text_file(*writer)) {
    const InputFile& file = asset(table, writer->input(1));
    auto [keys, values] = read_vocabulary(file, writer->attributes, table.attributes.get<DType>("key_dtype"),
                                          table.attributes.get<DType>("value_dtype"));
    log_.note(kTables, cat("Filled the table ", table.name, " with ", keys.size(), " entries from ", file.path),
              {table.name});
    Value* key_value = add_constant(*table.graph(), table.name + "/keys", std::move(keys), &table).output();
    give_contents(table, key_value,
                  add_constant(*table.graph(), table.name + "/values", std::move(values), &table).output());
    return;
  }
  log_.note(kTables, cat("Filled the table ", table.name, " as ", writer->name, " does"), {table.name});
  Value* keys = graft(writer->input(1), table);
  give_contents(table, keys, graft(writer->input(2), table));
}

}  // namespace pb2onnx::tf
