#include "read/tf/instantiate.h"

#include <algorithm>
#include <unordered_map>

#include "read/limits.h"
#include "read/tf/ops/constants.h"
#include "read/tf/workshop.h"

namespace pb2onnx::tf {
namespace {

constexpr Topic kInlining{"inline_call"};
constexpr Topic kFixedBranch{"fixed_branch"};

Problem lies_in_region(std::string_view name) {
  return {"unknown-name", cat(name, " lies inside a branch or a loop, so it cannot be an input or an output."),
          "Name a tensor before it or after it."};
}

// How a function's body meets its caller.
struct CallSite {
  const Function* function = nullptr;
  Values arguments{};
  const Attributes* bindings = nullptr;
  std::string prefix{};
  Node* site = nullptr;  // ties the body's constants to the caller's branch or frame
};

// One instance of one body.
class Scope {
 public:
  Scope(Workshop& shop, const Body& body, Graph& graph, CallSite call, const Feeds* feeds = nullptr)
      : shop_(shop), body_(body), graph_(graph), call_(std::move(call)), feeds_(feeds), built_(body.size()) {
    for (const auto& [name, value] : shop.inner_feeds) {
      const EdgeName edge = own_part(name);
      if (const int index = body_.find(edge.node); call_.function && index != kNoNode)
        inner_feeds_[{index, edge.port}] = value;
    }
  }

  Value* build(std::string_view root) {
    const Edge edge = locate({root, body_.find(parse_edge(root).node)});
    if (edge.index != kNoNode) visit(edge.index);
    close_loops();
    return edge.name.is_control ? nullptr : value_of(edge, "An output");
  }

  // Those that lie in this body, and the calls that lead to others. No result need depend on them.
  void build_inner_roots() {
    if (graph_.parent()) return;
    for (auto& [name, value] : shop_.inner_roots) {
      const EdgeName edge = own_part(name);
      if (const int index = body_.find(edge.node); index != kNoNode) {
        visit(index);
        close_loops();
        value = value_of({edge, index}, "An output");
      }
      for (size_t slash = edge.node.find('/'); !value && slash != std::string_view::npos;
           slash = edge.node.find('/', slash + 1)) {
        const int call = body_.find(edge.node.substr(0, slash));
        if (call != kNoNode && !shop_.program.callees(body_[call]).empty()) visit(call);
        close_loops();
      }
    }
  }

  // TensorFlow runs a function's stateful nodes whether or not a result needs them.
  Values build_function() {
    Values results;
    for (const std::string& edge : call_.function->results) {
      if (edge.empty() || edge.starts_with('^')) refuse_invalid("calls a function that lacks one of its results");
      results.push_back(build(edge));
    }
    for (const std::string& node : call_.function->control_results) build("^" + node);
    for (int i = 0; i < body_.size(); ++i) {
      const OpSpec* spec = built_[i].stage == Stage::unseen ? shop_.program.spec(body_[i].op) : nullptr;
      if (spec && spec->is_stateful) visit(i);
    }
    close_loops();
    build_inner_roots();
    return results;
  }

 private:
  enum class Stage : uint8_t { unseen, open, done };

  struct Built {
    Stage stage = Stage::unseen;
    bool has_any_outputs = false;  // an unknown op, or a flawed node
    Node* node = nullptr;
    std::unique_ptr<Values> results;  // of a call
  };

  struct Edge {
    EdgeName name;
    int index = kNoNode;
    Value* given = nullptr;  // a feed or an argument
    bool goes_back = false;
  };

  struct Visit {
    int index;
    size_t first_edge;
    size_t next_edge;
    int frame_depth;
    size_t older_back_edges;
  };

  struct BackEdge {
    Node* merge;
    size_t input;
    Edge edge;
  };

  // Without a node where the tensor lies elsewhere.
  EdgeName own_part(std::string_view tensor) const {
    return tensor.starts_with(call_.prefix) ? parse_edge(tensor.substr(call_.prefix.size())) : EdgeName{};
  }

  Edge locate(const InputDef& input) const {
    Edge edge{parse_edge(input.text)};
    if (call_.function && edge.name.output.empty()) {
      if (const auto found = call_.function->parameters.find(std::string(edge.name.node));
          found != call_.function->parameters.end()) {
        edge.given = call_.arguments[found->second];
        return edge;
      }
    }
    edge.index = input.source;
    if (feeds_) {
      if (const auto fed = feeds_->find({edge.index, edge.name.port}); fed != feeds_->end()) {
        edge.given = fed->second;
        edge.index = kNoNode;
      }
    }
    return edge;
  }

  bool is_op(int index, std::string_view op) const { return without_ref(body_[index].op) == op; }

  // Depth first, without recursion. Data comes before control, so a variable is read before an unordered assignment.
  void visit(int root) {
    open(root, 0);
    while (!path_.empty()) {
      Visit& top = path_.back();
      if (top.next_edge < edges_.size()) {
        const Edge& edge = edges_[top.next_edge++];
        if (edge.index != kNoNode && !edge.goes_back) open(edge.index, depth_within(top));
      } else if (has_loop_body_left(top)) {
        closing_.push_back(back_edges_.back());
        back_edges_.pop_back();
        open(closing_.back().edge.index, 1);
      } else {
        make(top.index, std::span(edges_).subspan(top.first_edge));
        edges_.resize(top.first_edge);
        path_.pop_back();
      }
    }
  }

  int depth_within(const Visit& visit) const {
    if (!body_.has_switches()) return 0;
    return visit.frame_depth + (is_op(visit.index, "Exit") ? 1 : 0) - (is_op(visit.index, "Enter") ? 1 : 0);
  }

  // A whole loop stands before its outermost Exit, so that what follows the loop also follows what its body reads.
  bool has_loop_body_left(const Visit& visit) const {
    return back_edges_.size() > visit.older_back_edges && visit.frame_depth == 0 && is_op(visit.index, "Exit");
  }

  void open(int index, int frame_depth) {
    if (built_[index].stage != Stage::unseen) return;
    built_[index].stage = Stage::open;
    path_.push_back({index, edges_.size(), edges_.size(), frame_depth, back_edges_.size()});
    const bool is_merge = body_.has_switches() && is_op(index, "Merge");
    for (const InputDef& input : body_[index].inputs) {
      Edge& edge = edges_.emplace_back(locate(input));
      edge.goes_back = is_merge && edge.index != kNoNode && !edge.name.is_control && is_op(edge.index, "NextIteration");
    }
  }

  void close_loops() {
    while (!back_edges_.empty()) {
      closing_.push_back(back_edges_.back());
      back_edges_.pop_back();
      visit(closing_.back().edge.index);
    }
    for (const BackEdge& back : closing_) back.merge->set_input(back.input, value_of(back.edge, back.merge->name));
    closing_.clear();
  }

  Value* flawed_value(std::string_view name, Problem problem) {
    Node& node = graph_.add_node("NoOp", {});
    node.name = cat(call_.prefix, name);
    shop_.flaws.add(node, std::move(problem));
    return node.add_output({});
  }

  Value* value_of(const Edge& edge, std::string_view user) {
    if (edge.given) return edge.given;
    const std::string_view name = edge.name.node;
    if (edge.index == kNoNode) {
      return flawed_value(name,
                          {"missing-node", cat(user, " needs the node ", name, ", which is missing from the graph."),
                           "The graph was cut or edited badly. Export it again."});
    }
    const Built& source = built_[edge.index];
    if (source.stage != Stage::done) {
      return flawed_value(
          name, {"cycle", cat("The graph has a cycle: ", user, " needs ", name, ", which depends on it in turn."),
                 "Only a loop may feed a node back. Export the graph again."});
    }
    const int64_t port = port_of(edge, source);
    if (const auto fed = inner_feeds_.find({edge.index, port}); fed != inner_feeds_.end())
      return graph_.parent() ? flawed_value(name, lies_in_region(cat(call_.prefix, name))) : fed->second;
    const Values& outputs = source.results ? *source.results : source.node->outputs();
    if (source.has_any_outputs && port >= 0 && port < kMaxOutputsOfNode) {
      while (std::ssize(outputs) <= port) source.node->add_output({});
      shop_.check_size(graph_.module());
    }
    if (port >= 0 && port < std::ssize(outputs)) return outputs[port];
    return flawed_value(name, {"invalid-graph", cat(user, " needs an output of ", name, " that it does not have.")});
  }

  // Negative where the op has no output of that name.
  int64_t port_of(const Edge& edge, const Built& source) {
    if (edge.name.output.empty() || shop_.flaws.find(*source.node)) return edge.name.port;
    const OpSpec* spec = shop_.program.spec(body_[edge.index].op);
    if (!spec) return port_of_unknown_op(edge, *source.node);
    int64_t first = 0;
    for (const ArgSpec& output : spec->outputs) {
      if (output.name == edge.name.output) return first + edge.name.port;
      first += static_cast<int64_t>(output.count(source.node->attributes));
    }
    return -1;
  }

  int64_t port_of_unknown_op(const Edge& edge, const Node& node) {
    if (output_names_.try_emplace(edge.index, edge.name.output).first->second != edge.name.output) {
      shop_.flaws.add(node,
                      {"unsupported-op", cat("The op ", node.op, " of ", node.name,
                                             " is unknown, and the file does not give the order of its outputs.")});
    }
    return edge.name.port;
  }

  void make(int index, std::span<const Edge> edges) {
    const NodeDef& definition = body_[index];
    inputs_.clear();
    for (const Edge& edge : edges) {
      if (!edge.name.is_control) inputs_.push_back(edge.goes_back ? nullptr : value_of(edge, definition.name));
    }
    Node& node = graph_.add_node(without_ref(definition.op), inputs_);
    node.name = cat(call_.prefix, definition.name);
    link_control(node, edges);

    Built& built = built_[index];
    built.stage = Stage::done;
    built.node = &node;
    try {
      if (definition.has_namesake) refuse("duplicate-node", "has the same name as another: names must be unique");
      built.has_any_outputs = !shop_.describe(node, definition, call_.bindings);
      if (const Strings callees = shop_.program.callees(definition); !callees.empty()) expand(built, callees);
    } catch (const Refusal& refusal) {
      shop_.flaws.add_about(node, refusal);
      built.has_any_outputs = true;
    }
    shop_.charge(node, definition);
    shop_.check_size(graph_.module());
  }

  void link_control(Node& node, std::span<const Edge> edges) {
    size_t input = 0;
    for (const Edge& edge : edges) {
      if (edge.goes_back) back_edges_.push_back({&node, input, edge});
      if (!edge.name.is_control) {
        ++input;
      } else if (edge.index != kNoNode && built_[edge.index].node) {
        node.control_inputs.push_back(built_[edge.index].node);
      }
    }
    if (call_.site && node.inputs().empty()) node.control_inputs.push_back(call_.site);
  }

  void expand(Built& built, const Strings& callees) {
    Node& node = *built.node;
    const std::string_view op = region_op(node.op);
    if (op.empty()) {
      inline_call(built, callees.front(), node.inputs());
      if (shop_.log.keeps_rewrites())
        shop_.log.note(kInlining, cat("Inlined the function ", callees.front(), " at ", node.name), {node.name});
      return;
    }
    if (op != "Case" && callees.size() != 2) refuse_invalid("lacks one of its functions");
    const Values arguments(node.inputs().begin() + (op == "While" ? 0 : 1), node.inputs().end());
    // Taking a known branch now keeps the other's assignments, as of training, from turning weights into state.
    const Tensor* condition = op == "If" ? constant_behind(node.input(0)) : nullptr;
    if (condition && condition->dtype() == DType::boolean && condition->rank() == 0) {
      const bool holds = condition->to_ints().front() != 0;
      inline_call(built, callees[holds ? 0 : 1], arguments);
      shop_.log.note(
          kFixedBranch,
          cat("Kept only one branch of ", node.name, ", whose condition is always ", holds ? "true" : "false"),
          {node.name});
      return;
    }
    add_regions(node, op, callees, arguments);
  }

  // The call's own node stays behind, unused, for control edges to name.
  void inline_call(Built& built, const std::string& callee, const Values& arguments) {
    Node& node = *built.node;
    Node* site = body_.has_switches() || call_.site ? &node : nullptr;
    Values results = run(callee, graph_, {nullptr, arguments, &node.attributes, cat(node.name, "/"), site});
    if (results.size() != node.outputs().size()) refuse_invalid(cat("has other outputs than its function ", callee));
    built.results = std::make_unique<Values>(std::move(results));
    node.op = "NoOp";
  }

  void add_regions(Node& node, std::string_view op, const Strings& callees, const Values& arguments) {
    std::vector<Graph*> regions;
    for (const std::string& callee : callees) {
      Graph& region = graph_.module().add_graph(&graph_);
      for (const Value* argument : arguments) region.add_input({argument->dtype()});
      region.set_outputs(run(callee, region, {nullptr, region.inputs(), &node.attributes, cat(node.name, "/")}));
      const size_t expected = op == "While" && regions.empty() ? 1 : node.outputs().size();
      if (region.outputs().size() != expected) refuse_invalid(cat("has other outputs than its function ", callee));
      regions.push_back(&region);
    }
    node.op = op;
    for (Graph* region : regions) node.add_region(*region);
    Attributes kept;
    for (const auto& entry : node.attributes) kept.set(entry.name, entry.value);
    node.attributes = std::move(kept);
  }

  Values run(const std::string& callee, Graph& graph, CallSite call) {
    const Function& function = shop_.program.function(callee);
    if (!function.recursive_callee.empty()) {
      refuse("recursion",
             cat("needs the function ", function.recursive_callee, ", which calls itself: ONNX has no recursion"),
             "Write the recursion as a loop.");
    }
    if (function.inlined_size + static_cast<int64_t>(graph.module().node_count()) > kMaxNodes) {
      refuse("too-large", cat("has, with its calls inlined, more nodes than the limit of ", kMaxNodes));
    }
    if (call.arguments.size() != function.parameter_count) {
      refuse_invalid(cat("has other inputs than its function ", callee));
    }
    call.function = &function;
    return std::make_unique<Scope>(shop_, function.body, graph, std::move(call))->build_function();
  }

  Workshop& shop_;
  const Body& body_;
  Graph& graph_;
  CallSite call_;
  const Feeds* feeds_;
  Feeds inner_feeds_;
  std::vector<Built> built_;
  std::vector<Visit> path_;
  std::vector<Edge> edges_;  // of the nodes on the path
  std::vector<BackEdge> back_edges_;
  std::vector<BackEdge> closing_;
  std::unordered_map<int, std::string_view> output_names_;
  Values inputs_;  // scratch
};

}  // namespace

Values instantiate(Program& program, Graph& graph, std::span<const std::string> roots, const Feeds& feeds, Flaws& flaws,
                   Log& log, const InnerFeeds& inner_feeds) {
  Workshop shop{program, flaws, log, inner_feeds};
  for (const std::string& root : roots) {
    const EdgeName edge = parse_edge(root);
    if (!edge.is_control && program.main().find(edge.node) == kNoNode) shop.inner_roots[root] = nullptr;
  }
  Scope scope(shop, program.main(), graph, {}, &feeds);
  Values values;
  for (const std::string& root : roots) {
    const auto inner = shop.inner_roots.find(root);
    if (inner == shop.inner_roots.end()) {
      if (Value* value = scope.build(root)) values.push_back(value);
      continue;
    }
    if (!inner->second) scope.build_inner_roots();
    if (!inner->second) throw Refusal({lies_in_region(root)});
    values.push_back(inner->second);
  }
  return values;
}

}  // namespace pb2onnx::tf
