// Einsum becomes MatMul, or Mul where nothing is summed: runtimes are far quicker at those, and all have them.
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lower/sound/complex.h"
#include "lower/table.h"
#include "lower/term.h"

namespace pb2onnx::lower {
namespace {

// One for each axis: a letter's code, or, for the axes of an ellipsis, -1, -2, ... from the right.
using Labels = Ints;

struct Equation {
  Strings inputs;
  std::string output;
};

struct Labelled {
  Term value;
  Labels labels;
};

constexpr std::string_view kEllipsis = "...";

bool has_ellipsis(const std::string& subscript) { return subscript.find(kEllipsis) != std::string::npos; }
bool holds(const Labels& labels, int64_t label) { return std::ranges::find(labels, label) != labels.end(); }

Labels select(Labels labels, const Labels& others, bool shared) {
  erase_if(labels, [&](int64_t label) { return holds(others, label) != shared; });
  return labels;
}
Labels common(const Labels& labels, const Labels& others) { return select(labels, others, true); }
Labels without(const Labels& labels, const Labels& others) { return select(labels, others, false); }

Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ints positions(const Labels& wanted, const Labels& labels) {
  Ints axes;
  for (const int64_t label : wanted) axes.push_back(std::ranges::find(labels, label) - labels.begin());
  return axes;
}

bool repeats_a_letter(std::string subscript) {
  erase(subscript, '.');
  std::ranges::sort(subscript);
  return std::ranges::adjacent_find(subscript) != subscript.end();
}

Equation parse(OpContext& op) {
  std::string text = op.attr<std::string>("equation");
  erase(text, ' ');
  const size_t arrow = text.find("->");
  const size_t comma = text.find(',');
  if (arrow == std::string::npos || op.input_count() != (comma < arrow ? 2 : 1)) {
    refuse_invalid(cat("the equation \"", text, "\" does not fit ", op.input_count(), " inputs"));
  }
  Equation equation{{text.substr(0, std::min(comma, arrow))}, text.substr(arrow + 2)};
  if (comma < arrow) equation.inputs.push_back(text.substr(comma + 1, arrow - comma - 1));
  if (repeats_a_letter(equation.output)) op.unsupported("its equation repeats a letter in the output");
  return equation;
}

Labels labels_of(const std::string& subscript, int64_t ellipsis_rank) {
  Labels labels;
  for (size_t i = 0; i < subscript.size(); ++i) {
    if (subscript.compare(i, kEllipsis.size(), kEllipsis) == 0) {
      for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
    } else {
      labels.push_back(static_cast<unsigned char>(subscript[i]));
    }
  }
  return labels;
}

// ONNX wants both ellipses to stand for as many axes, so the narrower one gets axes of size 1.
void widen_ellipses(const Equation& equation, std::vector<Term>& operands) {
  Builder& builder = operands.front().builder();
  const auto width = [&](size_t i) {
    return Term(builder, builder.rank_of(operands[i])) - std::ssize(labels_of(equation.inputs[i], 0));
  };
  const Term widest = width(0).at_least(width(1));
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto start = static_cast<int64_t>(equation.inputs[i].find(kEllipsis));
    Value* ones = builder.fill((widest - width(i)).reshape({1}), builder.integer(1));
    operands[i] = operands[i].reshape(builder.vector_of({operands[i].shape(0, start), ones, operands[i].shape(start)}));
  }
}

// TensorFlow takes any character as a label, and ONNX only letters.
Term keep_as_einsum(const Equation& equation, std::vector<Term> operands) {
  if (std::ranges::count_if(equation.inputs, has_ellipsis) == 2) widen_ellipses(equation, operands);
  std::string text = cat(join(equation.inputs, ","), "->", equation.output);
  std::string seen;
  for (char& label : text) {
    if (std::string_view(".,->").find(label) != std::string_view::npos) continue;
    if (seen.find(label) == std::string::npos) seen += label;
    const size_t index = seen.find(label);
    label = static_cast<char>(index < 26 ? 'a' + index : 'A' + index - 26);
  }
  const Term& first = operands.front();
  return first.lift(first.builder().emit("Einsum", Values(operands.begin(), operands.end()), {{"equation", text}}));
}

Term arranged(const Labelled& x, const Labels& order) { return x.value.transpose(positions(order, x.labels)); }

Labelled sum_all_but(const Labelled& x, const Labels& needed) {
  return {x.value.reduce("ReduceSum", positions(without(x.labels, needed), x.labels)), common(x.labels, needed)};
}

Term broadcast_to(const Labelled& x, const Labels& output) {
  Ints missing = positions(without(output, x.labels), output);
  // Broadcasting supplies the leading ones.
  for (int64_t axis = 0; !missing.empty() && missing.front() == axis; ++axis) missing.erase(missing.begin());
  const auto rank = static_cast<int64_t>(output.size());
  for (int64_t& axis : missing) axis -= rank;
  return arranged(x, common(output, x.labels)).unsqueeze(missing);
}

// [batch, rows, inner] times [batch, inner, columns].
struct Plan {
  Labelled left;
  Labelled right;
  Labels batch;
  Labels rows;
  Labels inner;
  Labels columns;

  Labels left_order() const { return joined(joined(batch, rows), inner); }
  Labels right_order() const { return joined(joined(batch, inner), columns); }
  Labels result_order() const { return joined(joined(batch, rows), columns); }
  // Without a batch, MatMul takes any number of axes as the rows, and a vector on the right.
  bool merges_rows() const { return !batch.empty() && rows.size() != 1; }
  bool merges_columns() const { return columns.size() > 1 || (columns.empty() && !batch.empty()); }
};

// A constant is rearranged once, here; anything else at each run.
int cost_of(const Plan& plan, const Labels& output) {
  constexpr int kTranspose = 3;
  constexpr int kReshape = 2;
  constexpr int kAtRunTime = 10;
  const auto weight = [](const Labelled& x) { return x.value->constant() ? 1 : kAtRunTime; };
  const auto steps = [](bool transposes, bool reshapes) {
    return (transposes ? kTranspose : 0) + (reshapes ? kReshape : 0);
  };
  const bool merges_inner = plan.inner.size() > 1;
  return weight(plan.left) * steps(plan.left.labels != plan.left_order(), merges_inner || plan.merges_rows()) +
         weight(plan.right) * steps(plan.right.labels != plan.right_order(), merges_inner || plan.merges_columns()) +
         kAtRunTime * steps(output != plan.result_order(), plan.merges_rows() || plan.merges_columns());
}

// Each group of axes may keep the order that it has in either operand, or in the output.
void add_plans(const Labelled& a, const Labelled& b, const Labels& output, std::vector<Plan>& plans) {
  const Labels shared = common(a.labels, b.labels);
  const Labels batch = common(shared, output);
  const Labels inner = without(shared, output);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  for (const Labels& batch_order : {batch, common(b.labels, batch), common(output, batch)}) {
    for (const Labels& inner_order : {inner, common(b.labels, inner)}) {
      for (const Labels& row_order : {rows, common(output, rows)}) {
        plans.push_back({a, b, batch_order, row_order, inner_order, columns});
        plans.push_back({a, b, batch_order, row_order, inner_order, common(output, columns)});
      }
    }
  }
}

Plan cheapest_plan(const Labelled& a, const Labelled& b, const Labels& output) {
  std::vector<Plan> plans;
  add_plans(a, b, output, plans);
  add_plans(b, a, output, plans);
  return *std::ranges::min_element(plans, {}, [&](const Plan& plan) { return cost_of(plan, output); });
}

Term sizes_of(const Labelled& x, const Labels& labels) { return x.value.shape().gather(positions(labels, x.labels)); }

Term merged_size(const Labelled& x, const Labels& labels) {
  Term size = x.value.lift(x.value.builder().integer(1));
  for (const int64_t axis : positions(labels, x.labels)) size = size * x.value.size(axis);
  return size;
}

// Keeps the first axes, and gives the rest these sizes.
Term reshape_tail(const Term& x, size_t kept, const std::vector<Operand>& sizes) {
  Builder& builder = x.builder();
  Value* tail = builder.vector_of(sizes);
  const std::optional<Dims> known = tail->contents();
  if (known && std::ranges::equal(*known, std::span(x->dims()).subspan(kept))) return x;
  const std::optional<Ints> fixed = known ? fixed_values(*known) : std::nullopt;
  if (fixed && !holds(*fixed, 0)) {
    // To ONNX a 0 means "as it is", so the shape is a constant whatever the batch.
    return x.lift(builder.emit("Reshape", {x, builder.ints(joined(Ints(kept, 0), *fixed))}));
  }
  return x.reshape(builder.vector_of({x.shape(0, static_cast<int64_t>(kept)), tail}));
}

Term multiply_matrices(const Plan& plan, const Labels& output) {
  const size_t batch_rank = plan.batch.size();
  const size_t kept = batch_rank + (plan.merges_rows() ? 0 : plan.rows.size());
  std::vector<Operand> left_tail;
  std::vector<Operand> right_tail{merged_size(plan.right, plan.inner)};
  std::vector<Operand> result_tail;
  if (plan.merges_rows()) left_tail.push_back(merged_size(plan.left, plan.rows));
  left_tail.push_back(merged_size(plan.left, plan.inner));
  if (plan.merges_columns() || !plan.columns.empty()) right_tail.push_back(merged_size(plan.right, plan.columns));
  if (plan.merges_rows()) result_tail.push_back(sizes_of(plan.left, plan.rows));
  result_tail.push_back(sizes_of(plan.right, plan.columns));

  const Term left = reshape_tail(arranged(plan.left, plan.left_order()), kept, left_tail);
  const Term right = reshape_tail(arranged(plan.right, plan.right_order()), batch_rank, right_tail);
  Term product = left.lift(left.builder().emit("MatMul", {left, right}));
  if (plan.merges_rows() || plan.merges_columns()) product = reshape_tail(product, kept, result_tail);
  return arranged({product, plan.result_order()}, output);
}

Term contract(const Labelled& first, const Labelled& second, const Labels& output) {
  const Labelled a = sum_all_but(first, joined(second.labels, output));
  const Labelled b = sum_all_but(second, joined(first.labels, output));
  if (without(a.labels, output).empty()) return broadcast_to(a, output) * broadcast_to(b, output);
  return multiply_matrices(cheapest_plan(a, b, output), output);
}

Term evaluate(const Equation& equation, const std::vector<Term>& operands) {
  std::vector<Labelled> inputs;
  Labels all_labels;
  int64_t widest_ellipsis = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string& subscript = equation.inputs[i];
    const bool is_open = has_ellipsis(subscript);
    if (repeats_a_letter(subscript) || (is_open && !operands[i]->has_rank())) return keep_as_einsum(equation, operands);
    const auto letters = static_cast<int64_t>(labels_of(subscript, 0).size());
    const int64_t ellipsis_rank = is_open ? std::max<int64_t>(operands[i]->rank() - letters, 0) : 0;
    widest_ellipsis = std::max(widest_ellipsis, ellipsis_rank);
    inputs.push_back({operands[i].with_rank(letters + ellipsis_rank), labels_of(subscript, ellipsis_rank)});
    all_labels = joined(all_labels, inputs.back().labels);
  }
  const Labels output = labels_of(equation.output, widest_ellipsis);
  if (!without(output, all_labels).empty()) refuse_invalid("the equation's output has a letter that no input has");
  if (inputs.size() == 1) return arranged(sum_all_but(inputs[0], output), output);
  return contract(inputs[0], inputs[1], output);
}

Outputs einsum(OpContext& op) {
  const Equation equation = parse(op);
  std::vector<Term> operands;
  for (size_t i = 0; i < op.input_count(); ++i) operands.push_back(term(op, i));
  return evaluate(equation, operands);
}

Outputs complex_einsum(OpContext& op) {
  const Equation equation = parse(op);
  const Complex first = complex_input(op, 0);
  if (op.input_count() == 1) return first.each([&](const Term& x) { return evaluate(equation, {x}); });
  return multiply(first, complex_input(op, 1),
                  [&](const Term& a, const Term& b) { return evaluate(equation, {a, b}); });
}

}  // namespace

void add_einsum(Table& table) {
  table.add("Einsum", einsum, "No letter may repeat in the output.");
  table.add_complex({"Einsum"}, complex_einsum);
}

}  // namespace pb2onnx::lower
