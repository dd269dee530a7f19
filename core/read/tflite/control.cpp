// Subgraphs, variables and tables. Handles are resolved here; a variable's value goes in and out of every region, and
// pruning removes it where it is not needed.
#include "read/tf/ops/constants.h"
#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

Slots slots_from(const Operation& op, size_t first) {
  Slots slots;
  for (size_t i = first; i < op.input_count(); ++i) slots.push_back(op.slot(i));
  return slots;
}

// What crosses the edge of a region: the slots that are values, then the variables that held one before it.
class Crossing {
 public:
  explicit Crossing(Writer& writer) : writer_(writer) {
    for (auto& [key, resource] : writer.resources()) {
      if (resource.value) variables_.push_back(&resource);
    }
  }

  Values pack(const Slots& slots) const {
    Values values;
    for (const Slot& slot : slots) {
      if (slot.value) values.push_back(slot.value);
    }
    for (const Resource* variable : variables_) values.push_back(variable->value);
    writer_.file().hold(values.size() * sizeof(Value));
    return values;
  }

  Slots unpack(const Values& values, Slots like) const {
    size_t next = 0;
    for (Slot& slot : like) {
      if (slot.value) slot.value = values.at(next++);
    }
    for (auto& [key, resource] : writer_.resources()) resource.value = nullptr;
    for (Resource* variable : variables_) variable->value = values.at(next++);
    return like;
  }

 private:
  Writer& writer_;
  std::vector<Resource*> variables_;
};

void require_same_handles(const Slots& a, const Slots& b) {
  if (!std::ranges::equal(a, b, {}, &Slot::resource, &Slot::resource))
    Operation::unsupported("chooses a variable or a table at run time, or its subgraphs do not fit each other");
}

// Lite reads the one element at any rank. To TensorFlow, a tensor with axes is true unless it is empty.
Value* as_condition(const Operation& op, Value* x) { return op.reshape(x, {}); }

Resource& resource_of(const Operation& op) {
  const std::string& key = op.slot(0).resource;
  if (key.empty()) Operation::unsupported("has a handle that is known only at run time");
  return op.writer().resources()[key];
}

}  // namespace

Values if_op(Operation& op) {
  Writer& writer = op.writer();
  const Slots arguments = slots_from(op, 1);
  const Crossing crossing(writer);
  std::vector<Slots> results;
  const auto branch = [&](int64_t subgraph) {
    return [&, subgraph](const Values& inputs) {
      return crossing.pack(results.emplace_back(writer.call(subgraph, crossing.unpack(inputs, arguments))));
    };
  };
  const Values outputs = op.sketch().branch(as_condition(op, op.held(0)), crossing.pack(arguments),
                                            branch(op.option("then")), branch(op.option("else")));
  require_same_handles(results[0], results[1]);
  op.give(crossing.unpack(outputs, results[0]));
  return {};
}

Values while_op(Operation& op) {
  Writer& writer = op.writer();
  const Slots initial = slots_from(op, 0);
  const Crossing crossing(writer);
  const auto test = [&](const Values& inputs) {
    const Slots arguments = crossing.unpack(inputs, initial);
    const Values variables = crossing.pack({});
    const Slots results = writer.call(op.option("test"), arguments);
    if (crossing.pack({}) != variables) Operation::unsupported("assigns a variable in its test");
    return results.size() == 1 && results[0].value ? Values{as_condition(op, results[0].value)} : Values{};
  };
  const auto body = [&](const Values& inputs) {
    const Slots results = writer.call(op.option("body"), crossing.unpack(inputs, initial));
    require_same_handles(results, initial);
    return crossing.pack(results);
  };
  op.give(crossing.unpack(op.sketch().loop(crossing.pack(initial), test, body), initial));
  return {};
}

Values call_once(Operation& op) {
  op.writer().initialise(op.option("subgraph"));
  return {};
}

Values composite(Operation& op) {
  op.give(op.writer().call(op.option("decomposition"), slots_from(op, 0)));
  return {};
}

Values var_handle(Operation& op) {
  const auto container = op.option<std::string>("container");
  op.give({{nullptr, cat("variable ", container, container.empty() ? "" : "/", op.option<std::string>("name"))}});
  return {};
}

Values read_variable(Operation& op) {
  Value* value = resource_of(op).value;
  if (!value) Operation::unsupported("reads a variable that has no saved value to start from");
  return {op.call("Identity", {value})};
}

Values assign_variable(Operation& op) {
  Resource& variable = resource_of(op);
  Value* value = op.held(1);
  const std::string& key = op.slot(0).resource;
  if (op.writer().is_initialising()) {
    const Tensor* saved = tf::constant_behind(value);
    if (!saved || !op.sketch().is_in_main_graph())
      Operation::unsupported("computes the value that a variable starts from");
    const std::string name = key.substr(key.find(' ') + 1);
    op.writer().start_variable(key, name.empty() ? "variable" : name, *saved);
    return {};
  }
  if (variable.saved) {
    const Tensor& saved = *tf::constant_behind(variable.saved);
    if (saved.dtype() != value->dtype()) refuse_invalid("changes the type of a variable");
    variable.changes_shape |= op.tensor(1).declared.sizes.value_or(Ints{}) != saved.shape();
  }
  variable.value = value;
  variable.is_assigned = true;
  return {};
}

Values hashtable(Operation& op) {
  op.give({{nullptr, cat("table ", op.option("id"))}});
  return {};
}

// Only the first import counts.
Values hashtable_import(Operation& op) {
  const Tensor* keys = tf::constant_behind(op.held(1));
  const Tensor* values = tf::constant_behind(op.held(2));
  if (!keys || !values || !op.sketch().is_in_main_graph()) Operation::unsupported("fills a table at run time");
  if (resource_of(op).table.empty()) resource_of(op).table = {*keys, *values};
  return {};
}

Values hashtable_look_up(Operation& op) {
  const std::vector<Tensor>& table = resource_of(op).table;
  if (table.empty()) Operation::unsupported("reads a table that nothing fills");
  const Values lists{op.sketch().constant(table[0]), op.sketch().constant(table[1])};
  Value* handle = op.sketch().typed_op("HashTableV2", lists, {}, {DType::resource}).output();
  if (op.input_count() == 1) return {op.reshape(op.call("LookupTableSizeV2", {handle}), {1})};
  return {op.call("LookupTableFindV2", {handle, op.held(1), op.held(2)})};
}

}  // namespace pb2onnx::tflite
