// TensorFlow's graph, written op by op. It serves the readers whose files hold no GraphDef: they write the whole model
// and name its tensors, and the sketch cuts it as the options ask.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "read/ends.h"
#include "read/flaws.h"
#include "read/ports.h"
#include "read/tf/ops/op_spec.h"

namespace pb2onnx {

class Sketch final : public TensorIndex {
 public:
  explicit Sketch(Module& module) : main_(module.add_graph()), graph_(&main_) {}

  // The nodes from here on are named "scope/Op", with a number where that is taken.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  // One of TensorFlow's ops. Its defaults, and the attributes that follow from the inputs, are filled in.
  Value* op(std::string_view op, const Values& inputs, Attributes attributes = {});
  Values op_multi(std::string_view op, const Values& inputs, Attributes attributes = {});
  // An op that TensorFlow lacks, or one with regions. Nothing is filled in.
  Node& typed_op(std::string_view op, const Values& inputs, Attributes attributes, const DTypes& outputs);
  // Stands for something that the reader cannot write. Lowering refuses it with this problem, beside all others and
  // with a cut, if the outputs need it.
  Node& refused_op(std::string_view kind, const Values& inputs, const DTypes& outputs, const Problem& problem);

  Value* constant(Tensor tensor);
  Value* scalar(DType dtype, double number) { return constant(Tensor::scalar(dtype, number)); }
  Value* integer(int64_t number) { return scalar(DType::i32, static_cast<double>(number)); }
  Value* ints(const Ints& numbers);  // int32, one axis
  // One of the model's own inputs. Name it, and list it in the ends that `finish` gets.
  Value* placeholder(DType dtype);

  // Regions are closed: `body` may use only its arguments, and what it writes itself.
  using RegionWriter = std::function<Values(const Values& arguments)>;
  Values branch(Value* condition, const Values& arguments, const RegionWriter& then_branch,
                const RegionWriter& else_branch);
  Values loop(const Values& initial, const RegionWriter& test, const RegionWriter& body);

  // The file's own name for a tensor of the main graph, which its node takes too. Of equal names the first counts.
  void name(Value* value, const std::string& tensor, DeclaredShape shape = {});
  // A variable that the model assigns: `first` is the Const of its saved value, and `last` what it holds afterwards.
  // The state takes the name of that node.
  void add_state(Value* first, Value* last, bool changes_shape = false);
  void rename(Node& node, const std::string& wanted);
  bool is_in_main_graph() const { return graph_ == &main_; }
  // What is wrong with a node counts only if the outputs need it.
  Flaws& flaws() { return flaws_; }

  // The first name that `name` gave it, or else one after its node.
  std::string tensor_of(Value* value);

  // Does the rest of `Source::import`. The tensors of `own` are names that were given to `name`.
  Model finish(const Ends& own, uint64_t file_bytes, const Options& options, Report& report);

  std::optional<std::string> find(std::string_view spelling) override;
  void declare(End& input, bool is_named) override;
  std::vector<std::string_view> names() const override;

 private:
  struct Named {
    Value* value;
    DeclaredShape shape;
  };

  const tf::OpSpec& spec_of(std::string_view op);
  void give_name(Node& node, const std::string& wanted);
  Graph& region(const Values& arguments, const RegionWriter& body);
  Values with_regions(std::string_view op, const Values& inputs, Attributes attributes, Graph& first, Graph& second);

  Graph& main_;
  Graph* graph_;
  std::string scope_;
  Flaws flaws_;
  std::vector<Variable> state_;
  std::map<std::string, tf::OpSpec, std::less<>> specs_;
  std::unordered_map<std::string, Node*> nodes_;
  std::unordered_map<std::string, int> namesakes_;
  std::map<std::string, Named, std::less<>> tensors_;
  std::unordered_map<const Value*, std::string> tensor_of_;
};

}  // namespace pb2onnx
