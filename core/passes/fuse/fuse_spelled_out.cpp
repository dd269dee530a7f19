// TensorFlow has no op for a layer norm or for most activations, and spells each out in up to a dozen nodes. These are
// recognised by what they compute, since every library spells them in its own way.
#include "passes/fuse/rules.h"
#include "passes/passes.h"

namespace pb2onnx::passes {

void fuse_spelled_out(Rewriter& rewriter) {
  fuse::Rules rules;
  fuse::add_normalisation_rules(rules);
  fuse::add_mean_rules(rules);
  fuse::add_clip_rules(rules);
  fuse::add_gated_rules(rules);
  fuse::add_leaky_rules(rules);
  fuse::add_tensordot_rules(rules);
  fuse::add_weighted_sum_rules(rules);
  rewriter.run(rules);
  // These would take pieces out of the larger patterns.
  rules.clear();
  fuse::add_small_rules(rules);
  rewriter.run(rules);
}

}  // namespace pb2onnx::passes
