#include "ir/rewriter.h"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "api/rules.h"
#include "ir/logged.h"

namespace pb2onnx {
namespace {

// A long chain that merges link by link would otherwise cost its length squared.
constexpr size_t kMostOrigins = 64;

struct Edit {
  uint32_t first_new_node = 0;
  bool changed_graph = false;
  Nodes added;
  Nodes altered;
  Nodes maybe_dead;
  Nodes removed;
  std::vector<LoggedNode> before;
  std::vector<Graph*> unsorted;

  // Keeps the lists' memory, since most attempts end at once.
  void begin(uint32_t node_count) {
    first_new_node = node_count;
    changed_graph = false;
    added.clear();
    altered.clear();
    maybe_dead.clear();
    removed.clear();
    before.clear();
    unsorted.clear();
  }
};

void add_origins(Origins& to, const Origins& from) {
  for (const Node* origin : from) {
    if (to.size() < kMostOrigins && std::ranges::count(to, origin) == 0) to.push_back(origin);
  }
}

bool is_shape_arithmetic(const Node& node) { return !node.outputs().empty() && node.output()->known_contents; }

// The TensorFlow nodes that an edit is about. Transposes and shape arithmetic count only where there is nothing else.
Origins subject_of(const Nodes& removed, const Node& anchor) {
  Nodes nodes;
  for (Node* node : removed) {
    if (node->op != "Transpose" && !is_shape_arithmetic(*node)) nodes.push_back(node);
  }
  Origins origins;
  for (const Node* node : nodes) add_origins(origins, node->origins);
  if (origins.empty()) origins = anchor.origins;
  std::ranges::sort(origins, {}, &Node::id);
  return origins;
}

// The ops that an entry's sentence names. They are in its drawing, which shows ONNX's nodes and not their origins.
Strings ops_of(const Edit& edit, const Node& anchor) {
  Strings ops;
  for (const Node* node : edit.removed) {
    if (node->op != "Transpose" && !is_shape_arithmetic(*node)) ops.push_back(node->op);
  }
  if (ops.empty()) ops.push_back(edit.before.empty() ? anchor.op : edit.before.front().op);
  std::ranges::reverse(ops);
  return ops;
}

// The new value is the same tensor as the old one, so what was known of that still holds.
void inherit_knowledge(Value& heir, const Value& old) {
  if (!heir.known_contents && heir.dtype() == old.dtype()) heir.known_contents = old.known_contents;
  if (!old.has_rank()) return;
  if (!heir.has_rank()) heir.type.shape = old.type.shape;
  if (heir.rank() != old.rank()) return;
  Dims dims = heir.dims();
  for (size_t i = 0; i < dims.size(); ++i) {
    if (old.dims()[i].is_fixed() || !dims[i].follows_from_inputs()) dims[i] = old.dims()[i];
  }
  heir.type.shape = std::move(dims);
}

// An optional rewrite may ask for what it needs, and leave it to this to decline where that cannot be had.
// Empty for any other problem, which is a fault in the graph or in the rule.
std::string_view reason_to_decline(const Problem& problem) {
  if (problem.code == "unknown-rank") return "the rank of a tensor is known only at run time";
  if (problem.code == "unknown-size") return "a size is known only at run time";
  return problem.code == "too-large" ? "a tensor is too large to work with" : "";
}

}  // namespace

struct Rewriter::State {
  Graph* main;
  Strings skipped;
  std::optional<Census> census{};
  bool is_census_stale = false;
  Edit edit{};
  bool is_running = false;
  Nodes touched{};
  std::map<std::pair<uint32_t, std::string_view>, std::pair<const Node*, LogEntry>> declines{};
  std::set<std::pair<uint32_t, std::string>> told{};

  void erase_dead(bool keeps_log) {
    while (!edit.maybe_dead.empty()) {
      Node* node = edit.maybe_dead.back();
      edit.maybe_dead.pop_back();
      if (!node || !node->graph()) continue;
      const bool is_new = node->id() >= edit.first_new_node;
      if (node->is_used()) {
        if (edit.changed_graph && !is_new) touch_around(*node);
        continue;
      }
      for (const Value* input : dependencies(*node)) edit.maybe_dead.push_back(input->producer());
      if (!is_new) edit.removed.push_back(node);
      if (!is_new && keeps_log) edit.before.push_back(logged(*node));
      node->graph()->erase(*node);
    }
  }

  // A pattern often asks that a value have one user.
  void touch_around(Node& node) {
    touched.push_back(&node);
    for (const Value* output : node.outputs()) {
      if (Node* user = output->sole_user()) touched.push_back(user);
    }
  }

  void hand_on_origins(const Origins& subject) const {
    for (Node* node : edit.added) {
      if (node->op == "Transpose" || edit.removed.empty()) continue;
      const auto twin = std::ranges::find(edit.removed, node->op, &Node::op);
      if (twin != edit.removed.end()) node->origins = (*twin)->origins;
      if (edit.added.size() <= 8) add_origins(node->origins, subject);
    }
  }

  void flush_declines(Log& log) {
    for (auto& [key, decline] : declines) {
      auto& [node, entry] = decline;
      const uint32_t subject = node->origins.empty() ? node->id() : node->origins[0]->id();
      if (node->graph() && told.emplace(subject, entry.message).second) log.add(std::move(entry));
    }
    declines.clear();
  }
};

Rewriter::Rewriter(Graph& main, Target target, Log& log, Strings skipped_rules)
    : Builder(main, target, log), state_(std::make_unique<State>(State{&main, std::move(skipped_rules)})) {}

Rewriter::~Rewriter() = default;

Graph& Rewriter::main_graph() const { return *state_->main; }

const Census& Rewriter::census() {
  std::optional<Census>& census = state_->census;
  if (std::exchange(state_->is_census_stale, false)) census.reset();
  return census && census->revision == main_graph().module().revision() ? *census : census.emplace(main_graph());
}

bool Rewriter::skips(const Topic& topic) const {
  return find_rule(topic.rule)->can_be_skipped && std::ranges::any_of(state_->skipped, [&](const std::string& rule) {
           return rule == "all" || rule == topic.rule;
         });
}

void Rewriter::added(Node& node) { state_->edit.added.push_back(&node); }

void Rewriter::emit_before(Node& node) {
  graph_ = node.graph();
  before_ = &node;
}

void Rewriter::emit_after(Node& node) {
  graph_ = node.graph();
  before_ = node.next();
}

void Rewriter::sort_afterwards(Graph& graph) { state_->edit.unsorted.push_back(&graph); }

void Rewriter::replace(Value* old_value, Value* new_value) {
  if (old_value == new_value) return;
  Edit& edit = state_->edit;
  const Node* producer = new_value->producer();
  if (producer && producer->id() >= edit.first_new_node) inherit_knowledge(*new_value, *old_value);
  for (const Use& use : Uses(old_value->uses())) {
    if (use.node->id() >= edit.first_new_node) continue;
    use.node->set_input(use.index, new_value);
    state_->touched.push_back(use.node);
  }
  edit.maybe_dead.push_back(old_value->producer());
  edit.changed_graph = true;
}

void Rewriter::replace(Node& node, const Values& new_values) {
  for (size_t i = 0; i < new_values.size(); ++i) {
    if (new_values[i]) replace(node.output(i), new_values[i]);
  }
}

void Rewriter::set_input(Node& node, size_t index, Value* value) {
  Edit& edit = state_->edit;
  if (node.id() < edit.first_new_node && std::ranges::count(edit.altered, &node) == 0) {
    edit.altered.push_back(&node);
    if (log_->keeps_rewrites()) edit.before.push_back(logged(node));
  }
  if (const Value* old = node.input(index)) edit.maybe_dead.push_back(old->producer());
  node.set_input(index, value);
  state_->touched.push_back(&node);
  edit.changed_graph = true;
}

void Rewriter::set_op(Node& node, std::string_view op, Attributes attributes) {
  if (node.op != op) {
    node.op = op;
    state_->is_census_stale = true;
  }
  node.attributes = std::move(attributes);
  state_->touched.push_back(&node);
  state_->edit.changed_graph = true;
}

bool Rewriter::attempt(const Topic& topic, Node& node, const std::function<Outcome()>& edit_graph) {
  if (!node.graph()) return false;
  if (!state_->is_running) state_->touched.clear();
  begin_edit(node);
  return end_edit(topic, node, edit_graph());
}

void Rewriter::begin_edit(Node& node) {
  state_->edit.begin(static_cast<uint32_t>(node.graph()->module().node_count()));
  emit_before(node);
  origins_ = node.origins;
}

bool Rewriter::end_edit(const Topic& topic, Node& node, const Outcome& outcome) {
  Edit& edit = state_->edit;
  if (outcome.kind == Outcome::Kind::no_match && edit.added.empty()) return false;

  const bool keeps_log = log_->keeps_rewrites();
  edit.maybe_dead.insert(edit.maybe_dead.begin(), edit.added.begin(), edit.added.end());
  state_->erase_dead(keeps_log);
  for (Graph* graph : edit.unsorted) {
    if (!graph->sort()) throw std::logic_error(cat(topic.rule, " made a cycle"));
  }
  if (outcome.kind == Outcome::Kind::declined && keeps_log) {
    LogEntry entry{topic, LogEntry::Kind::declined, fill_in("Left {ops} ({name}) as it is: ", node.origins, {node.op}),
                   names_of(node.origins)};
    entry.message += outcome.message + ".";
    state_->declines.insert_or_assign({node.id(), topic.rule}, std::pair(&node, std::move(entry)));
    if (!state_->is_running) state_->flush_declines(*log_);
  }
  if (outcome.kind != Outcome::Kind::applied) return false;

  erase_if(edit.added, [](const Node* added) { return !added->graph(); });
  const Origins subject = subject_of(edit.removed, node);
  state_->hand_on_origins(subject);
  state_->touched.insert(state_->touched.end(), edit.added.rbegin(), edit.added.rend());
  if (keeps_log && !outcome.message.empty()) {
    LogEntry entry{topic, LogEntry::Kind::applied, fill_in(outcome.message, subject, ops_of(edit, node)),
                   names_of(subject)};
    entry.removed.assign(edit.before.rbegin(), edit.before.rend());
    for (const Nodes* nodes : {&edit.added, &edit.altered}) {
      for (const Node* after : *nodes) entry.added.push_back(logged(*after));
    }
    log_->add(std::move(entry));
  }
  return true;
}

void Rewriter::note(const Topic& topic, LogEntry::Kind kind, std::string message, const Node* node) {
  const Origins origins = node ? node->origins : Origins{};
  log_->add({topic, kind, node ? fill_in(message, origins) : std::move(message), names_of(origins)});
}

bool Rewriter::run(std::span<const Rule> rules) {
  using Rules = std::vector<const Rule*>;
  std::unordered_map<std::string, Rules> rules_by_op;
  const auto rules_for = [&](const std::string& op) -> const Rules& {
    const auto [entry, is_new] = rules_by_op.try_emplace(op);
    for (const Rule& rule : is_new ? rules : std::span<const Rule>()) {
      const bool fits = rule.ops.empty() || std::ranges::count(rule.ops, op) > 0;
      if (fits && !skips(rule.topic)) entry->second.push_back(&rule);
    }
    return entry->second;
  };
  const auto apply = [&](const Rule& rule, Node& node) {
    try {
      return rule.apply(node, *this);
    } catch (const Refusal& refusal) {
      const std::string_view reason = reason_to_decline(refusal.problems().front());
      if (reason.empty() || !find_rule(rule.topic.rule)->can_be_skipped || state_->edit.changed_graph) throw;
      return decline(std::string(reason));
    }
  };

  const Census& before = census();
  std::vector<const Rules*> rules_of_op;
  for (const std::string& op : before.ops) rules_of_op.push_back(&rules_for(op));
  // Each has its rules, and the next is last.
  std::vector<std::pair<Node*, const Rules*>> waiting;
  waiting.reserve(before.nodes.size());
  std::vector<uint8_t> is_waiting(main_graph().module().node_count());
  const auto enqueue = [&](Node* node, uint32_t id, const Rules& its_rules) {
    if (its_rules.empty() || is_waiting[id] != 0) return;
    is_waiting[id] = 1;
    waiting.emplace_back(node, &its_rules);
  };
  for (size_t i = before.nodes.size(); i-- > 0;)
    enqueue(before.nodes[i], before.id_of_node[i], *rules_of_op[before.op_of_node[i]]);

  const size_t most_edits = (100 * before.nodes.size()) + 10'000;
  size_t edits = 0;
  state_->is_running = true;
  while (!waiting.empty()) {
    const auto [node, its_rules] = waiting.back();
    waiting.pop_back();
    is_waiting[node->id()] = 0;
    state_->touched.clear();
    for (const Rule* rule : *its_rules) {
      if (!node->graph()) break;
      begin_edit(*node);
      if (!end_edit(rule->topic, *node, apply(*rule, *node))) continue;
      if (++edits > most_edits) throw std::logic_error(cat(rule->topic.rule, " does not settle at ", node->op));
      break;
    }
    if (!state_->touched.empty()) is_waiting.resize(main_graph().module().node_count());
    for (Node* touched : state_->touched) {
      if (touched->graph() && touched != &touched->graph()->exit())
        enqueue(touched, touched->id(), rules_for(touched->op));
    }
  }
  state_->is_running = false;
  state_->flush_declines(*log_);
  return edits > 0;
}

}  // namespace pb2onnx
