// The messages are those of TensorFlow's saved_object_graph.proto and struct.proto. Few models need them, so the
// skimmer leaves them in the file.
#include "read/tf/traced_functions.h"

#include <algorithm>
#include <map>
#include <set>

#include "read/limits.h"
#include "read/tf/checkpoint/checkpoint.h"
#include "read/tf/proto/object_graph.pb.h"
#include "read/tf/recognise.h"
#include "read/tf/wire/decode.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::tf {
namespace {

constexpr uint32_t kObjectGraphField = 7;
constexpr size_t kMostTraces = 256;

// Leaves the cursor at the start of the first such field before `end`, and returns its size.
std::optional<uint64_t> seek_field(Cursor& cursor, uint32_t number, uint64_t end) {
  while (cursor.position() < end) {
    const WireField field = read_field(cursor);
    if (field.type != WireType::sized) continue;
    if (field.number == number) return field.value;
    cursor.skip(field.value);
  }
  return std::nullopt;
}

// A SavedModel of TensorFlow 2 has one graph.
proto::ObjectGraph read_object_graph(const InputFile& file) {
  proto::ObjectGraph objects;
  if (is_text_model(file)) return objects;
  Cursor cursor(*file.bytes);
  const auto meta_size = seek_field(cursor, proto::SavedModel::kMetaGraphsFieldNumber, cursor.size());
  const auto size = meta_size ? seek_field(cursor, kObjectGraphField, cursor.position() + *meta_size) : std::nullopt;
  if (size && (*size > kMaxHeldBytes || !parse_into(objects, cursor.text(*size)))) throw Malformed();
  return objects;
}

struct Leaf {
  std::string key;  // in the nearest dictionary
  const proto::Structure::Spec* spec;
};

// In the order of tf.nest.flatten, which sorts a dictionary's keys. True if it holds a Python `True`.
bool flatten(const proto::Structure& structure, const std::string& key, std::vector<Leaf>& leaves) {
  if (structure.has_spec()) leaves.push_back({key, &structure.spec()});
  if (structure.has_bounded_spec()) leaves.push_back({key, &structure.bounded_spec()});
  std::vector<std::pair<std::string, const proto::Structure*>> parts;
  for (const auto& entry : structure.dictionary().entries()) parts.emplace_back(entry.key(), &entry.value());
  std::ranges::sort(parts);
  for (const auto& entry : structure.named_tuple().entries()) parts.emplace_back(entry.key(), &entry.value());
  for (const auto* items : {&structure.list(), &structure.tuple()}) {
    for (const proto::Structure& item : items->values()) parts.emplace_back("", &item);
  }
  bool holds_true = structure.truth();
  for (const auto& [name, part] : parts) holds_true = flatten(*part, name, leaves) || holds_true;
  return holds_true;
}

class Caller {
 public:
  explicit Caller(ModelSource& source) : source_(source), objects_(read_object_graph(*source.find_file(source.path))) {
    for (const auto& entry : objects_.traces()) traces_.emplace(entry.key(), &entry.value());
  }

  // The functions of the root object, or else those of the nearest objects that have any.
  Strings run() {
    std::set<int> seen{0};
    for (std::vector<std::pair<std::string, int>> level{{"", 0}}; !level.empty() && count_ == 0;) {
      std::vector<std::pair<std::string, int>> next;
      for (const auto& [path, id] : level) {
        add_function(path.empty() ? "__call__" : path, object(id));
        for (const auto& child : object(id).children()) {
          const bool is_private = child.name().starts_with('_') && child.name() != "__call__";
          if (!is_private && seen.insert(child.id()).second)
            next.emplace_back(cat(path, path.empty() ? "" : ".", child.name()), child.id());
        }
      }
      level = std::move(next);
    }
    if (count_ > 0) source_.program = source_.program->with_nodes(added_.SerializeAsString());
    return calls_;
  }

 private:
  const proto::SavedObject& object(int id) const {
    if (id < 0 || id >= objects_.objects_size()) return proto::SavedObject::default_instance();
    return objects_.objects(id);
  }

  Strings traces_of(const proto::SavedObject& function) const {
    Strings names(function.function().traces().begin(), function.function().traces().end());
    if (function.has_bare_function()) names.push_back(function.bare_function().trace());
    erase_if(names,
             [&](const std::string& name) { return !traces_.contains(name) || !source_.program->has_function(name); });
    return names;
  }

  // Keras traces each function with `training` true and false.
  void add_function(const std::string& name, const proto::SavedObject& function) {
    const Strings traces = traces_of(function);
    auto best = std::ranges::find_if(traces, [&](const std::string& trace) {
      std::vector<Leaf> leaves;
      return !flatten(traces_.at(trace)->arguments(), "", leaves);
    });
    if (best == traces.end()) best = traces.begin();
    for (auto trace = traces.begin(); trace != traces.end() && count_ < kMostTraces; ++trace) {
      const std::string own_name = trace == best ? name : cat(name, "[", trace - traces.begin(), "]");
      if (name == "__call__") calls_.push_back(own_name);
      add_signature(own_name, *trace);
    }
  }

  std::string add_node(const std::string& wanted, std::string_view op, const Strings& inputs = {}) {
    std::string name = wanted;
    std::ranges::replace(name, ':', '_');
    while (source_.program->main().find(name) != kNoNode || !names_.insert(name).second) name += "_";
    proto::NodeDef& node = *added_.add_node();
    node.set_name(name);
    node.set_op(std::string(op));
    for (const std::string& input : inputs) node.add_input(input);
    return name;
  }

  // To the node that was added last.
  void declare(int dtype, const proto::TensorShape& shape) {
    proto::NodeDef& node = *added_.mutable_node()->rbegin();
    proto::AttrEntry entry;
    entry.set_key("dtype");
    entry.mutable_value()->set_type(dtype);
    node.add_attr(entry.SerializeAsString());
    entry.set_key("shape");
    entry.clear_value();
    *entry.mutable_value()->mutable_shape() = shape;
    node.add_attr(entry.SerializeAsString());
  }

  // The checkpoint has its own copy of the objects, under the same numbers.
  std::string checkpoint_key(int id) {
    if (!saved_) {
      const Tensor text = Checkpoint(source_).read("_CHECKPOINTABLE_OBJECT_GRAPH", "");
      if (text.dtype() != DType::string || text.size() != 1 || !parse_into(saved_.emplace(), text.strings().front()))
        throw Malformed();
    }
    if (!saved_ || id >= saved_->objects_size() || saved_->objects(id).values_size() == 0) throw Malformed();
    return saved_->objects(id).values(0).key();
  }

  // A variable that no saver restores is looked up under its node's name.
  std::string captured(int id) {
    const auto [known, is_new] = captured_.try_emplace(id);
    if (!is_new) return known->second;
    const proto::SavedObject& saved = object(id);
    known->second = saved.has_constant() ? saved.constant().node() : cat("object_", id);
    if (saved.has_variable()) {
      known->second = add_node(checkpoint_key(id), "VarHandleOp");
      declare(saved.variable().dtype(), saved.variable().shape());
    }
    for (const auto& child : saved.children()) {
      const Strings makers = child.name() == "_create_resource" ? traces_of(object(child.id())) : Strings{};
      if (!makers.empty()) known->second = add_node(known->second, makers.front());
    }
    return known->second;
  }

  void add_signature(const std::string& name, const std::string& function) {
    const proto::Trace& trace = *traces_.at(function);
    const OpSpec* spec = source_.program->spec(function);
    std::vector<Leaf> arguments;
    flatten(trace.arguments(), "", arguments);
    // A sparse or ragged argument is several tensors, of which the structure says nothing.
    if (!spec || arguments.size() + trace.captured().size() != spec->inputs.size()) return;
    auto& entry = *source_.meta.add_signature_def();
    entry.set_key(name);
    Strings inputs;
    for (const Leaf& argument : arguments) {
      const std::string& key = argument.spec->name().empty() ? spec->inputs[inputs.size()].name : argument.spec->name();
      inputs.push_back(add_node(cat("function_", count_, "_", key), "Placeholder"));
      declare(argument.spec->dtype(), argument.spec->shape());
      add_end(*entry.mutable_value()->add_inputs(), key, inputs.back() + ":0", argument.spec);
    }
    for (const int id : trace.captured()) inputs.push_back(captured(id));
    const std::string call = add_node(cat("function_", count_++), function, inputs);
    std::vector<Leaf> results;
    flatten(trace.results(), "", results);
    if (results.size() != spec->outputs.size()) results.assign(spec->outputs.size(), {});
    for (size_t i = 0; i < results.size(); ++i) {
      add_end(*entry.mutable_value()->add_outputs(), results[i].key.empty() ? cat("output_", i) : results[i].key,
              cat(call, ":", i), results[i].spec);
    }
  }

  static void add_end(proto::SignatureDef::End& end, const std::string& key, const std::string& tensor,
                      const proto::Structure::Spec* spec) {
    end.set_key(key);
    end.mutable_value()->set_name(tensor);
    if (!spec) return;
    end.mutable_value()->set_dtype(spec->dtype());
    *end.mutable_value()->mutable_tensor_shape() = spec->shape();
  }

  ModelSource& source_;
  proto::ObjectGraph objects_;
  std::optional<proto::CheckpointObjects> saved_;
  std::map<std::string, const proto::Trace*> traces_;
  std::map<int, std::string> captured_;
  std::set<std::string> names_;
  proto::GraphDef added_;
  size_t count_ = 0;
  Strings calls_;
};

}  // namespace

Strings add_traced_functions(ModelSource& source) {
  try {
    return Caller(source).run();
  } catch (const Malformed&) {
    refuse("damaged-file", cat("The list of objects in ", source.path, " or in its variables is damaged."),
           "Download or copy the SavedModel again.");
  }
}

}  // namespace pb2onnx::tf
