// A node with no data from inside its branch or loop body, such as a Const, is tied there by a control edge alone.
// That edge may pass through nodes that we drop, such as an Assert, so it is drawn again from the Switch or frame.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "read/tf/pivots.h"

namespace pb2onnx::tf {
namespace {

// The inside of a branch or a frame.
struct Context {
  Value* anchor;  // the output of the Switch, Enter or loop's Merge that leads into it
  const Context* outer;
  int depth;

  bool is_frame() const { return anchor->producer()->op == "Enter" || anchor->producer()->op == "Merge"; }
};

int depth_of(const Context* context) { return context ? context->depth : 0; }

const Context* deeper(const Context* a, const Context* b) { return depth_of(b) > depth_of(a) ? b : a; }

bool is_switch(const Node& node) { return node.op == "Switch" || node.op == "_SwitchN"; }

class Pivots {
 public:
  explicit Pivots(Graph& graph) : graph_(graph) {}

  void run() {
    for (Node* node : graph_.nodes()) {
      const Context* by_data = nullptr;
      for (const Value* input : node->inputs()) by_data = deeper(by_data, context_of(input));
      const Context* context = by_data;
      Nodes pivots;
      for (const Node* source : node->control_inputs) {
        const Context* by_control = after_[source];
        if (!by_control || depth_of(by_control) < depth_of(by_data) + (by_control->is_frame() ? 1 : 0)) continue;
        context = deeper(context, by_control);
        Node* pivot = pivot_of(*by_control);
        if (std::ranges::find(pivots, pivot) == pivots.end()) pivots.push_back(pivot);
      }
      node->control_inputs = std::move(pivots);
      place(*node, context);
    }
  }

 private:
  const Context* context_of(const Value* value) {
    if (!value || !value->producer()) return nullptr;
    const auto branch = branches_.find(value);
    return branch == branches_.end() ? after_[value->producer()] : branch->second;
  }

  const Context* enter(Value* anchor, const Context* outer) {
    return &contexts_.emplace_back(Context{anchor, outer, depth_of(outer) + 1});
  }

  void place(Node& node, const Context* context) {
    if (node.outputs().empty()) {
      after_[&node] = context;
      return;
    }
    if (is_switch(node)) {
      for (Value* output : node.outputs()) branches_[output] = enter(output, context);
    } else if (node.op == "Enter") {
      context = enter(node.output(), context);
    } else if (node.op == "Merge" && context) {
      const bool heads_loop = std::ranges::any_of(
          node.inputs(), [](const Value* input) { return input && input->producer_if("NextIteration"); });
      context = heads_loop ? enter(node.output(), context->outer) : context->outer;
    } else if (node.op == "Exit") {
      while (context && !context->is_frame()) context = context->outer;
      if (context) context = context->outer;
    } else if (node.op == "Identity" && branches_.contains(node.input(0))) {
      pivots_.try_emplace(node.input(0), &node);
    }
    after_[&node] = context;
  }

  Node* pivot_of(const Context& context) {
    Node* source = context.anchor->producer();
    if (!is_switch(*source)) return source;
    Node*& pivot = pivots_[context.anchor];
    if (!pivot) {
      pivot = &graph_.add_node("Identity", {context.anchor}, {{"T", context.anchor->dtype()}}, source->next());
      pivot->name = cat(source->name, "/pivot");
      pivot->add_output(context.anchor->type);
    }
    return pivot;
  }

  Graph& graph_;
  std::deque<Context> contexts_;
  std::unordered_map<const Node*, const Context*> after_;
  std::unordered_map<const Value*, const Context*> branches_;
  std::unordered_map<const Value*, Node*> pivots_;
};

}  // namespace

void keep_only_pivots(Graph& graph) {
  bool has_control_edges = false;
  for (const Node* node = graph.first(); node; node = node->next()) {
    has_control_edges = has_control_edges || !node->control_inputs.empty();
    for (Graph* region : node->regions()) keep_only_pivots(*region);
  }
  if (has_control_edges) Pivots(graph).run();
}

}  // namespace pb2onnx::tf
