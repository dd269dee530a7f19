// Ops that the reader resolves, so that no translator meets them.
#include "lower/table.h"

namespace pb2onnx::lower {

void add_imported(Table& table) {
  table.add_imported({"Placeholder", "PlaceholderV2"});
  table.add_imported({"PlaceholderWithDefault"},
                     "Frozen at its default, unless it is named as an input or is the only one.");
  table.add_imported({"FIFOQueueV2", "QueueDequeueV2", "QueueDequeueManyV2", "QueueDequeueUpToV2", "IteratorV2",
                      "OneShotIterator", "IteratorGetNext"},
                     "What a queue or an iterator yields becomes an input.");
  table.add_imported({"PartitionedCall", "StatefulPartitionedCall"}, "No recursion.");
  table.add_imported({"Variable", "VariableV2", "VarHandleOp"}, "Needs a checkpoint or a SavedModel.");
  table.add_imported({"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "VarIsInitializedOp",
                      "IsVariableInitialized"});
  table.add_imported(
      {"Assign", "AssignAdd", "AssignSub", "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp",
       "ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterNdUpdate", "ResourceScatterUpdate", "ResourceScatterAdd",
       "ResourceScatterSub", "ResourceScatterMin", "ResourceScatterMax", "ResourceScatterNdUpdate",
       "ResourceScatterNdAdd", "ResourceStridedSliceAssign"},
      "The variable becomes an input and an output.");
  table.add_imported({"InitializeTable", "InitializeTableV2", "InitializeTableFromTextFile",
                      "InitializeTableFromTextFileV2", "LookupTableImport", "LookupTableImportV2"},
                     "Fills its table once, from constants or an asset.");
  table.add_imported({"HashTable"}, "Filled once, from constants or a file.");
  table.add_imported({"MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2"},
                     "The model may only read it. It has the checkpoint's contents.");
}

}  // namespace pb2onnx::lower
