#include "read/tf/ops/op_kinds.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/op_traits.h"
#include "support/hash_index.h"

namespace pb2onnx::tf {
namespace {

constexpr std::pair<OpGroup, std::string_view> kOpsOfGroup[] = {
    {OpGroup::placeholder, "Placeholder PlaceholderV2"},
    {OpGroup::from_iterator, "IteratorGetNext IteratorGetNextSync"},
    {OpGroup::from_queue,
     "QueueDequeue QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2 QueueDequeueV2"},
    {OpGroup::call, "BatchFunction PartitionedCall StatefulPartitionedCall"},
    {OpGroup::variable, "VarHandleOp Variable VariableV2"},
    {OpGroup::assignment,
     "Assign AssignAdd AssignAddVariableOp AssignSub AssignSubVariableOp AssignVariableOp CountUpTo "
     "ResourceCountUpTo ResourceScatterAdd ResourceScatterDiv ResourceScatterMax ResourceScatterMin "
     "ResourceScatterMul ResourceScatterNdAdd ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub "
     "ResourceScatterNdUpdate ResourceScatterSub ResourceScatterUpdate ResourceStridedSliceAssign ScatterAdd "
     "ScatterDiv ScatterMax ScatterMin ScatterMul ScatterNdAdd ScatterNdMax ScatterNdMin ScatterNdSub "
     "ScatterNdUpdate ScatterSub ScatterUpdate StridedSliceAssign"},
    {OpGroup::optimiser_step,
     "ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdagradV2 ApplyAdam ApplyAddSign "
     "ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyGradientDescent ApplyMomentum ApplyPowerSign "
     "ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp ResourceApplyAdaMax ResourceApplyAdadelta "
     "ResourceApplyAdagrad ResourceApplyAdagradDA ResourceApplyAdagradV2 ResourceApplyAdam "
     "ResourceApplyAdamWithAmsgrad ResourceApplyAddSign ResourceApplyCenteredRMSProp ResourceApplyFtrl "
     "ResourceApplyFtrlV2 ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum "
     "ResourceApplyPowerSign ResourceApplyProximalAdagrad ResourceApplyProximalGradientDescent "
     "ResourceApplyRMSProp ResourceSparseApplyAdadelta ResourceSparseApplyAdagrad ResourceSparseApplyAdagradDA "
     "ResourceSparseApplyAdagradV2 ResourceSparseApplyCenteredRMSProp ResourceSparseApplyFtrl "
     "ResourceSparseApplyFtrlV2 ResourceSparseApplyKerasMomentum ResourceSparseApplyMomentum "
     "ResourceSparseApplyProximalAdagrad ResourceSparseApplyProximalGradientDescent ResourceSparseApplyRMSProp "
     "SparseApplyAdadelta SparseApplyAdagrad SparseApplyAdagradDA SparseApplyAdagradV2 SparseApplyCenteredRMSProp "
     "SparseApplyFtrl SparseApplyFtrlV2 SparseApplyMomentum SparseApplyProximalAdagrad "
     "SparseApplyProximalGradientDescent SparseApplyRMSProp"},
    {OpGroup::picture_decoder, "DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng"},
    {OpGroup::other_decoder, "DecodeWav ParseExample ParseExampleV2 ParseSingleExample"},
    {OpGroup::constant_table, "AnonymousHashTable HashTable HashTableV2"},
    {OpGroup::mutable_table, "MutableDenseHashTableV2 MutableHashTable MutableHashTableOfTensorsV2 MutableHashTableV2"},
    {OpGroup::fills_table, "InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2"},
    {OpGroup::fills_table_from_text, "InitializeTableFromTextFile InitializeTableFromTextFileV2"},
    {OpGroup::changes_table, "LookupTableInsert LookupTableInsertV2 LookupTableRemoveV2"},
    {OpGroup::switching, "Enter Exit LoopCond Merge NextIteration Switch _SwitchN"},
    {OpGroup::batch_norm,
     "FusedBatchNorm FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3 FusedBatchNormV2 "
     "FusedBatchNormV3"},
    {OpGroup::cross_entropy, "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits"},
    {OpGroup::summary,
     "AudioSummary DebugNumericSummary ExperimentalStatsAggregatorSummary HistogramSummary ImageSummary "
     "MergeSummary ScalarSummary StatsAggregatorSummary TensorSummary WriteAudioSummary WriteGraphSummary "
     "WriteHistogramSummary WriteImageSummary WriteRawProtoSummary WriteScalarSummary WriteSummary"},
};

}  // namespace

OpGroup group_of(std::string_view op) {
  static const auto groups = [] {
    std::unordered_map<std::string_view, OpGroup, OpHash> all;
    for (const auto& [group, names] : kOpsOfGroup) {
      for (size_t start = 0, end = 0; start < names.size(); start = end + 1) {
        end = std::min(names.find(' ', start), names.size());
        all.emplace(names.substr(start, end - start), group);
      }
    }
    return all;
  }();
  const auto found = groups.find(op);
  return found == groups.end() ? OpGroup::other : found->second;
}

bool is_input_op(std::string_view op) {
  const OpGroup group = group_of(op);
  return group == OpGroup::placeholder || group == OpGroup::from_iterator || group == OpGroup::from_queue;
}

bool is_table_op(std::string_view op) {
  const OpGroup group = group_of(op);
  return group == OpGroup::constant_table || group == OpGroup::mutable_table;
}

bool is_assignment_op(std::string_view op) {
  const OpGroup group = group_of(op);
  return group == OpGroup::assignment || group == OpGroup::optimiser_step;
}

bool is_decoder_op(std::string_view op) {
  const OpGroup group = group_of(op);
  return group == OpGroup::picture_decoder || group == OpGroup::other_decoder;
}

bool is_call_op(std::string_view op) { return group_of(op) == OpGroup::call; }
bool is_variable_op(std::string_view op) { return group_of(op) == OpGroup::variable; }
bool is_switching_op(std::string_view op) { return group_of(op) == OpGroup::switching; }

std::string_view region_op(std::string_view op) {
  if (is_one_of(op, {"If", "StatelessIf", "_If"})) return "If";
  if (is_one_of(op, {"Case", "StatelessCase"})) return "Case";
  return is_one_of(op, {"While", "StatelessWhile", "_While"}) ? "While" : "";
}

std::string_view without_ref(std::string_view op) {
  constexpr std::pair<std::string_view, std::string_view> kPlain[] = {{"RefEnter", "Enter"},
                                                                      {"RefExit", "Exit"},
                                                                      {"RefIdentity", "Identity"},
                                                                      {"RefMerge", "Merge"},
                                                                      {"RefNextIteration", "NextIteration"},
                                                                      {"RefSwitch", "Switch"}};
  for (const auto& [with_ref, plain] : kPlain) {
    if (op == with_ref) return plain;
  }
  return op;
}

}  // namespace pb2onnx::tf
