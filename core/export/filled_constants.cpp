#include "export/legalise.h"
#include "target/quirks.h"

namespace pb2onnx {
namespace {

constexpr Topic kFilled{"filled_constant"};
constexpr uint64_t kMostStoredBytes = uint64_t{1} << 20;

bool is_worth_a_node(const Value* value) {
  const Tensor* tensor = value ? value->constant() : nullptr;
  return tensor && tensor->byte_size() > kMostStoredBytes && tensor->recipe().is_filled();
}

}  // namespace

void spell_out_filled_constants(Rewriter& rewriter) {
  if (rewriter.target().has(Quirk::no_computed_constants)) return;
  Graph& main = rewriter.main_graph();
  Nodes users = rewriter.census().nodes;
  for (size_t i = 0, count = users.size(); i < count; ++i) {
    for (const Graph* region : users[i]->regions()) users.push_back(&region->exit());
  }
  users.push_back(&main.exit());
  for (Node* user : users) {
    for (size_t i = 0; i < user->inputs().size(); ++i) {
      Value* filled = user->input(i);
      if (!is_worth_a_node(filled)) continue;
      rewriter.attempt(kFilled, *user, [&] {
        rewriter.emit_before(main.first() ? *main.first() : main.exit());
        const Ints& shape = filled->constant()->shape();
        Value* one = rewriter.gather(rewriter.flatten(filled), 0);
        if (!rewriter.target().runs("Expand", filled->dtype())) one = rewriter.cast(one, DType::f32);
        Value* all =
            rewriter.emit_typed("Expand", {one, rewriter.ints(shape)}, {}, {{one->dtype(), filled->dims()}}).output();
        rewriter.replace(filled, rewriter.cast(all, filled->dtype()));
        return applied(cat("Wrote a constant of shape ", shape, " with one repeated value as an Expand"));
      });
    }
  }
}

}  // namespace pb2onnx
