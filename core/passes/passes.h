// The rewrites of the ONNX graph. docs/rewrites.md has the conditions of each.
#pragma once

#include "ir/rewriter.h"

namespace pb2onnx {
struct Model;
struct Options;
}  // namespace pb2onnx

namespace pb2onnx::passes {

// Local clean-ups: no-ops, chains of Casts and Reshapes, shape arithmetic, duplicates.
void simplify(Rewriter& rewriter);

// Drops the outputs of Loop and If that nothing needs. True if there were any.
bool trim_control_flow(Rewriter& rewriter);
// A Loop of one turn becomes its body. True if there was one.
bool inline_single_turns(Rewriter& rewriter);
// A long chain of Ifs becomes a balanced tree.
void balance_branches(Rewriter& rewriter);
// Refuses branches and loops that nest deeper than runtimes can load.
void require_shallow_nesting(Rewriter& rewriter);

// Makes empty axes, NaN and tails give TensorFlow's results, where they can arise. True if it added a guard.
// After the last simplification, which would undo some.
bool add_guards(Rewriter& rewriter);

// Loops that compute a recurrent cell, and unrolled layers, become LSTM, GRU or RNN.
void fuse_recurrent(Rewriter& rewriter);

// SpaceToBatchND ... BatchToSpaceND becomes dilated convolution and pooling.
void merge_dilations(Rewriter& rewriter);
// The two pseudo-ops, where they are left, become plain ONNX.
void expand_space_to_batch(Rewriter& rewriter);

// The look-ups in one table become one, so that the table is stored once.
void merge_lookups(Rewriter& rewriter);

// The repeats with which Keras 3 upsamples become a nearest Resize. Before the layout sweep.
void recognise_upsampling(Rewriter& rewriter);

// Gives the named ends of the model their channels first.
void put_channels_first(Model& model, const Options& options, Rewriter& rewriter);
// Cancels the Transposes that translators put around spatial ops.
void sweep_layout(Rewriter& rewriter);

// What TensorFlow spells out becomes one op: normalisations and activations. Before the layout sweep.
void fuse_spelled_out(Rewriter& rewriter);
// Pads, biases and scales fold into Conv, pools and Gemm. After the layout sweep.
void fold_into_layers(Rewriter& rewriter);
// Attention, RMS norms and rotary embeddings become one node each, where the opset has it. After the folds.
void fuse_transformers(Rewriter& rewriter);
// The convolutions of a large 1-D network take the form in which the runtime is quickest. After the folds.
void tune_large_1d_convs(Rewriter& rewriter);

}  // namespace pb2onnx::passes
