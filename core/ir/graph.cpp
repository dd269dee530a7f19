#include "ir/graph.h"

#include <algorithm>
#include <unordered_map>

#include "api/problem.h"
#include "ir/constant_pool.h"
#include "ir/sizes/contents.h"

namespace pb2onnx {
namespace {

// Items that never move, numbered as they are made.
template <typename Item>
class Store {
 public:
  size_t size() const { return size_; }
  Item& operator[](size_t id) { return blocks_[id / kBlock][id % kBlock]; }
  Item& add() {
    if (size_++ % kBlock == 0) blocks_.emplace_back().reserve(kBlock);
    return blocks_.back().emplace_back();
  }

 private:
  static constexpr size_t kBlock = 256;
  std::vector<std::vector<Item>> blocks_;
  size_t size_ = 0;
};

}  // namespace

Graph* Value::graph() const { return producer_ ? producer_->graph() : input_of_; }

Node* Value::producer_if(std::string_view op) const { return producer_ && producer_->op == op ? producer_ : nullptr; }

Node* Value::sole_user() const {
  if (uses_.size() != 1) return nullptr;
  Node* user = uses_[0].node;
  return user == &user->graph()->exit() ? nullptr : user;
}

void Value::replace_uses_with(Value* other) {
  while (other != this && !uses_.empty()) uses_.back().node->set_input(uses_.back().index, other);
}

const Dims& Value::dims() const {
  if (!type.shape) {
    refuse("unknown-rank", "The rank of a tensor is needed, and is known only at run time.",
           "Give the input's shape, with -1 for sizes that vary, as in --inputs 'x:0[-1,-1,-1,3]'.");
  }
  return *type.shape;
}

Dim Value::dim(int64_t axis) const { return dims()[normalise_axis(axis, rank())]; }

std::optional<Ints> Value::fixed_shape() const { return type.shape ? fixed_values(*type.shape) : std::nullopt; }

std::optional<Ints> Value::ints() const {
  if (!constant_ || !can_have_contents(dtype())) return std::nullopt;
  return constant_->to_ints();
}

std::optional<double> Value::uniform_value() const { return constant_ ? constant_->uniform_value() : std::nullopt; }

std::optional<Dims> Value::contents() const {
  if (!constant_) return known_contents;
  if (constant_->size() > kMostContents || !can_have_contents(dtype())) return std::nullopt;
  return to_dims(constant_->to_ints());
}

int64_t normalise_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) refuse_invalid(cat("Axis ", axis, " is out of range for rank ", rank, "."));
  return axis < 0 ? axis + rank : axis;
}

void Node::set_input(size_t index, Value* value) {
  if (index >= inputs_.size()) {
    inputs_.resize(index + 1);
    use_slots_.resize(index + 1);
  }
  if (Value* old = inputs_[index]) {
    const Use moved = old->uses_.back();
    old->uses_[use_slots_[index]] = moved;
    moved.node->use_slots_[moved.index] = use_slots_[index];
    old->uses_.pop_back();
  }
  inputs_[index] = value;
  if (value) {
    use_slots_[index] = static_cast<uint32_t>(value->uses_.size());
    value->uses_.push_back({this, index});
  }
}

void Node::set_inputs(const Values& values) {
  for (size_t i = values.size(); i < inputs_.size(); ++i) set_input(i, nullptr);
  inputs_.resize(values.size());
  use_slots_.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) set_input(i, values[i]);
}

Value* Node::add_output(Type type) {
  Value& value = module_->new_value(std::move(type));
  value.producer_ = this;
  value.index_ = static_cast<uint32_t>(outputs_.size());
  return outputs_.emplace_back(&value);
}

bool Node::is_used() const { return std::ranges::any_of(outputs_, &Value::is_used); }

void Node::add_region(Graph& region) {
  region.owner_ = this;
  region.parent_ = graph_;
  regions_.push_back(&region);
  ++module_->revision_;
}

bool Graph::encloses(const Graph* other) const {
  while (other && other != this) other = other->parent_;
  return other == this;
}

Value* Graph::add_input(Type type) {
  Value& value = module_->new_value(std::move(type));
  value.input_of_ = this;
  value.index_ = static_cast<uint32_t>(inputs_.size());
  return inputs_.emplace_back(&value);
}

Nodes Graph::nodes() const {
  Nodes nodes;
  nodes.reserve(size_);
  for (Node* node = first_; node; node = node->next_) nodes.push_back(node);
  return nodes;
}

Nodes Graph::all_nodes() const {
  Nodes nodes;
  nodes.reserve(size_);
  for (Node* node = first_; node; node = node->next_) {
    for (const Graph* region : node->regions_) std::ranges::copy(region->all_nodes(), std::back_inserter(nodes));
    nodes.push_back(node);
  }
  return nodes;
}

void Graph::link(Node& node, Node* before) {
  if (before == exit_) before = nullptr;
  node.graph_ = this;
  node.next_ = before;
  node.previous_ = before ? before->previous_ : last_;
  (node.previous_ ? node.previous_->next_ : first_) = &node;
  (before ? before->previous_ : last_) = &node;
  for (Graph* region : node.regions_) region->parent_ = this;
  ++size_;
  ++module_->revision_;
}

void Graph::unlink(Node& node) {
  (node.previous_ ? node.previous_->next_ : first_) = node.next_;
  (node.next_ ? node.next_->previous_ : last_) = node.previous_;
  node.graph_ = nullptr;
  node.next_ = node.previous_ = nullptr;
  --size_;
  ++module_->revision_;
}

Node& Graph::add_node(std::string_view op, const Values& inputs, Attributes attributes, Node* before) {
  Node& node = module_->new_node(op);
  node.attributes = std::move(attributes);
  node.set_inputs(inputs);
  link(node, before);
  return node;
}

void Graph::move_node(Node& node, Node* before) {
  if (&node == before) return;
  node.graph_->unlink(node);
  link(node, before);
}

void Graph::erase(Node& node) {
  if (!node.graph_) return;
  for (Graph* region : node.regions_) {
    if (region->owner_ == &node) region->clear();
  }
  node.set_inputs({});
  node.graph_->unlink(node);
}

void Graph::clear() {
  set_outputs({});
  while (last_) erase(*last_);
}

void Graph::erase_dead_nodes() {
  for (Node* node = last_; node;) {
    Node* previous = node->previous_;
    if (node->is_used()) {
      for (Graph* region : node->regions_) region->erase_dead_nodes();
    } else {
      erase(*node);
    }
    node = previous;
  }
}

bool Graph::sort() {
  enum class Mark : uint8_t { open, done };
  struct Visit {
    Node* node;
    Values waiting;
  };
  std::unordered_map<const Node*, Mark> marks(2 * size_);
  std::vector<Visit> path;
  Nodes order;
  const auto open = [&](Node* node) {
    const auto [entry, is_new] = marks.try_emplace(node, Mark::open);
    if (is_new) std::ranges::reverse(path.emplace_back(Visit{node, dependencies(*node)}).waiting);
    return is_new || entry->second == Mark::done;
  };
  for (Node* root = first_; root; root = root->next_) {
    open(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.waiting.empty()) {
        marks[order.emplace_back(visit.node)] = Mark::done;
        path.pop_back();
        continue;
      }
      Node* producer = visit.waiting.back()->producer();
      visit.waiting.pop_back();
      if (producer && producer->graph_ == this && !open(producer)) return false;
    }
  }
  for (Node* node : order) move_node(*node);
  return true;
}

Values dependencies(const Node& node) {
  Values values;
  std::ranges::copy_if(node.inputs(), std::back_inserter(values), [](Value* value) { return value != nullptr; });
  for (const Graph* region : node.regions()) {
    Nodes inner = region->nodes();
    inner.push_back(&region->exit());
    for (const Node* user : inner) {
      for (Value* value : dependencies(*user)) {
        if (value->graph() && value->graph() != region) values.push_back(value);
      }
    }
  }
  return values;
}

struct Module::Storage {
  Store<Graph> graphs;
  Store<Node> nodes;
  Store<Value> values;
  ConstantPool constants;
};

Module::Module() : storage_(std::make_unique<Storage>()) {}
Module::~Module() = default;
size_t Module::node_count() const { return storage_->nodes.size(); }
size_t Module::value_count() const { return storage_->values.size(); }

Graph& Module::add_graph(Graph* parent) {
  Graph& graph = storage_->graphs.add();
  graph.module_ = this;
  graph.parent_ = parent;
  graph.exit_ = &new_node("output");
  graph.exit_->graph_ = &graph;
  return graph;
}

Node& Module::new_node(std::string_view op) {
  Node& node = storage_->nodes.add();
  node.id_ = static_cast<uint32_t>(node_count() - 1);
  node.module_ = this;
  node.op = op;
  return node;
}

Value& Module::new_value(Type type) {
  Value& value = storage_->values.add();
  value.id_ = static_cast<uint32_t>(value_count() - 1);
  value.type = std::move(type);
  return value;
}

Value* Module::constant(Tensor tensor) {
  if (tensor.size() <= kMostContents && !tensor.recipe().in_memory()) tensor = tensor.loaded();
  const uint32_t hash = ConstantPool::hash_of(tensor);
  if (Value* twin = storage_->constants.find(tensor, hash)) return twin;
  Value& value = new_value({tensor.dtype(), to_dims(tensor.shape())});
  value.constant_ = std::make_unique<const Tensor>(std::move(tensor));
  storage_->constants.add(value, hash);
  return &value;
}

}  // namespace pb2onnx
