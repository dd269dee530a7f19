// Every op of Lite's schema, and the custom ones that we know. docs/ops.md lists those that convert.
#include <algorithm>

#include "read/tflite/ops.h"

namespace pb2onnx::tflite {
namespace {

using enum Kind;

constexpr int kCustom = 32;

// The options that are skipped repeat a tensor's type or shape, ask for a check, or say how a kernel rounds.
constexpr const char* kPool = "padding:b stride_w:i stride_h:i filter_w:i filter_h:i activation:b";
constexpr const char* kConv3d =
    "padding:b stride_d:i stride_w:i stride_h:i activation:b dilation_d:i=1 dilation_w:i=1 dilation_h:i=1";
constexpr const char* kReducer = "keep_dims:b";
constexpr const char* kRandom = "seed:l seed2:l";

constexpr Builtin kBuiltins[] = {
    {"ADD", "AddV2", computes, 11, "activation:b -"},
    {"AVERAGE_POOL_2D", "AvgPool", bounded, 5, kPool, pool_2d},
    {"CONCATENATION", nullptr, bounded, 10, "axis:i activation:b", concatenation},
    {"CONV_2D", nullptr, computes, 1, "padding:b stride_w:i stride_h:i activation:b dilation_w:i=1 dilation_h:i=1 -",
     conv_2d},
    {"DEPTHWISE_CONV_2D", nullptr, computes, 2,
     "padding:b stride_w:i stride_h:i - activation:b dilation_w:i=1 dilation_h:i=1", depthwise_conv_2d},
    {"DEPTH_TO_SPACE", "DepthToSpace", moves, 94, "block_size:i"},
    {"DEQUANTIZE", nullptr, bounded, 0, "", same_numbers},
    {"EMBEDDING_LOOKUP", nullptr, moves, 0, "", embedding_lookup},
    {"FLOOR", "Floor"},
    {"FULLY_CONNECTED", nullptr, computes, 8, "activation:b weights_format:b keep_num_dims:b - -", fully_connected},
    {"HASHTABLE_LOOKUP"},
    {"L2_NORMALIZATION", nullptr, bounded, 12, "activation:b", l2_normalization},
    {"L2_POOL_2D", "AvgPool", computes, 5, kPool, l2_pool_2d},
    {"LOCAL_RESPONSE_NORMALIZATION", "LRN", computes, 13, "depth_radius:i bias:f alpha:f beta:f"},
    {"LOGISTIC", "Sigmoid", bounded},
    {"LSH_PROJECTION"},
    {"LSTM", nullptr, bounded, 14, "cell_activation:b cell_clip:f projection_clip:f kernel:b -", lstm},
    {"MAX_POOL_2D", "MaxPool", bounded, 5, kPool, pool_2d},
    {"MUL", "Mul", computes, 21, "activation:b"},
    {"RELU", "Relu"},
    {"RELU_N1_TO_1", nullptr, computes, 0, "", relu_n1_to_1},
    {"RELU6", "Relu6"},
    {"RESHAPE", nullptr, moves, 17, "new_shape:I", reshape},
    {"RESIZE_BILINEAR", "ResizeBilinear", bounded, 15, "- - align_corners:b half_pixel_centers:b"},
    {"RNN", nullptr, computes, 7, "cell_activation:b -", rnn},
    {"SOFTMAX", nullptr, bounded, 9, "beta:f", softmax},
    {"SPACE_TO_DEPTH", "SpaceToDepth", moves, 19, "block_size:i"},
    {"SVDF", nullptr, computes, 6, "rank:i activation:b -", svdf},
    {"TANH", "Tanh", bounded},
    {"CONCAT_EMBEDDINGS"},
    {"SKIP_GRAM"},
    {"CALL"},
    {"CUSTOM"},
    {"EMBEDDING_LOOKUP_SPARSE"},
    {"PAD", nullptr, moves, 0, "", pad},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", nullptr, computes, 31, "time_major:b cell_activation:b -", sequence_rnn},
    {"GATHER", nullptr, moves, 23, "axis:i batch_dims:i", gather},
    {"BATCH_TO_SPACE_ND", "BatchToSpaceND", bounded},
    {"SPACE_TO_BATCH_ND", "SpaceToBatchND", bounded},
    {"TRANSPOSE", "Transpose", moves},
    {"MEAN", "Mean", computes, 27, kReducer},
    {"SUB", "Sub", computes, 28, "activation:b -"},
    {"DIV", "Div", computes, 29, "activation:b"},
    {"SQUEEZE", "Squeeze", moves, 30, "squeeze_dims:I"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", nullptr, bounded, 71,
     "cell_activation:b cell_clip:f projection_clip:f time_major:b - diagonal:b", sequence_lstm},
    {"STRIDED_SLICE", nullptr, moves, 32,
     "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:b", strided_slice},
    {"BIDIRECTIONAL_SEQUENCE_RNN", nullptr, computes, 70, "time_major:b cell_activation:b merge_outputs:b -",
     bidirectional_rnn},
    {"EXP", "Exp"},
    {"TOPK_V2", "TopKV2 index_type", moves, 0, "", with_scalar_second},
    {"SPLIT", "Split", moves, 35, "num_split:i"},
    {"LOG_SOFTMAX", "LogSoftmax"},
    {"DELEGATE"},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", nullptr, bounded, 69,
     "cell_activation:b cell_clip:f projection_clip:f merge_outputs:b time_major:b=1 -", bidirectional_lstm},
    {"CAST", "Cast DstT", moves, 37, "- -", cast},
    {"PRELU", nullptr, computes, 0, "", prelu},
    {"MAXIMUM", "Maximum", bounded},
    {"ARG_MAX", "ArgMax output_type", moves, 40, "-", with_scalar_second},
    {"MINIMUM", "Minimum", bounded},
    {"LESS", "Less"},
    {"NEG", "Neg"},
    {"PADV2", nullptr, moves, 0, "", pad},
    {"GREATER", "Greater"},
    {"GREATER_EQUAL", "GreaterEqual"},
    {"LESS_EQUAL", "LessEqual"},
    {"SELECT", "Select", moves},
    {"SLICE", "Slice", moves},
    {"SIN", "Sin"},
    {"TRANSPOSE_CONV", nullptr, computes, 49, "padding:b stride_w:i stride_h:i activation:b -", transpose_conv},
    {"SPARSE_TO_DENSE", "SparseToDense", moves, 50, "-"},
    {"TILE", "Tile", moves},
    {"EXPAND_DIMS", "ExpandDims", moves, 0, "", with_scalar_second},
    {"EQUAL", "Equal"},
    {"NOT_EQUAL", "NotEqual"},
    {"LOG", "Log"},
    {"SUM", "Sum", computes, 27, kReducer},
    {"SQRT", "Sqrt"},
    {"RSQRT", "Rsqrt"},
    {"SHAPE", "Shape out_type", moves, 55, "-"},
    {"POW", "Pow"},
    {"ARG_MIN", "ArgMin output_type", moves, 57, "-", with_scalar_second},
    {"FAKE_QUANT", "FakeQuantWithMinMaxArgs", computes, 58, "min:f max:f num_bits:i narrow_range:b"},
    {"REDUCE_PROD", "Prod", computes, 27, kReducer},
    {"REDUCE_MAX", "Max", bounded, 27, kReducer},
    {"PACK", "Pack", moves, 59, "- axis:i"},
    {"LOGICAL_OR", "LogicalOr"},
    {"ONE_HOT", "OneHot", moves, 61, "axis:i"},
    {"LOGICAL_AND", "LogicalAnd"},
    {"LOGICAL_NOT", "LogicalNot"},
    {"UNPACK", "Unpack", moves, 64, "num:i axis:i"},
    {"REDUCE_MIN", "Min", bounded, 27, kReducer},
    {"FLOOR_DIV", "FloorDiv"},
    {"REDUCE_ANY", "Any", computes, 27, kReducer},
    {"SQUARE", "Square"},
    {"ZEROS_LIKE", "ZerosLike", moves},
    {"FILL", "Fill", moves},
    {"FLOOR_MOD", "FloorMod"},
    {"RANGE", "Range"},
    {"RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", bounded, 74, "align_corners:b half_pixel_centers:b"},
    {"LEAKY_RELU", "LeakyRelu", computes, 75, "alpha:f"},
    {"SQUARED_DIFFERENCE", "SquaredDifference"},
    {"MIRROR_PAD", nullptr, moves, 77, "mode:b", mirror_pad},
    {"ABS", "Abs"},
    {"SPLIT_V", "SplitV", moves, 79, "num_split:i"},
    {"UNIQUE", "Unique out_idx", moves, 80, "-"},
    {"CEIL", "Ceil"},
    {"REVERSE_V2", "ReverseV2", moves},
    {"ADD_N", "AddN"},
    {"GATHER_ND", "GatherNd", moves},
    {"COS", "Cos"},
    {"WHERE", "Where", moves},
    {"RANK", "Rank", moves},
    {"ELU", "Elu"},
    {"REVERSE_SEQUENCE", "ReverseSequence", moves, 87, "seq_dim:i batch_dim:i"},
    {"MATRIX_DIAG", "MatrixDiag", bounded},
    {"QUANTIZE", nullptr, computes, 0, "", same_numbers},
    {"MATRIX_SET_DIAG", "MatrixSetDiag", moves},
    {"ROUND", "Round"},
    {"HARD_SWISH", nullptr, computes, 0, "", hard_swish},
    {"IF", nullptr, acts, 92, "then:i else:i", if_op},
    {"WHILE", nullptr, acts, 93, "test:i body:i", while_op},
    {"NON_MAX_SUPPRESSION_V4", "NonMaxSuppressionV4", computes, 0, "", non_max_suppression},
    {"NON_MAX_SUPPRESSION_V5", "NonMaxSuppressionV5", computes, 0, "", non_max_suppression},
    {"SCATTER_ND", "ScatterNd", moves},
    {"SELECT_V2", "SelectV2", moves},
    {"DENSIFY", nullptr, moves, 0, "", densify},
    {"SEGMENT_SUM", "SegmentSum"},
    {"BATCH_MATMUL", "BatchMatMulV3 Tout", computes, 101, "adj_x:b adj_y:b -"},
    {"PLACEHOLDER_FOR_GREATER_OP_CODES"},
    {"CUMSUM", "Cumsum", computes, 102, "exclusive:b reverse:b", with_scalar_second},
    {"CALL_ONCE", nullptr, acts, 103, "subgraph:i", call_once},
    {"BROADCAST_TO", "BroadcastTo", moves},
    {"RFFT2D", "RFFT2D"},
    {"CONV_3D", nullptr, computes, 106, kConv3d, conv_3d},
    {"IMAG", "Imag Tout"},
    {"REAL", "Real Tout"},
    {"COMPLEX_ABS", "ComplexAbs Tout"},
    {"HASHTABLE", nullptr, acts, 107, "id:i - -", hashtable},
    {"HASHTABLE_FIND", nullptr, acts, 0, "", hashtable_look_up},
    {"HASHTABLE_IMPORT", nullptr, acts, 0, "", hashtable_import},
    {"HASHTABLE_SIZE", nullptr, acts, 0, "", hashtable_look_up},
    {"REDUCE_ALL", "All", computes, 27, kReducer},
    {"CONV_3D_TRANSPOSE", nullptr, computes, 106, kConv3d, conv_3d_transpose},
    {"VAR_HANDLE", nullptr, acts, 111, "container:s name:s", var_handle},
    {"READ_VARIABLE", nullptr, acts, 0, "", read_variable},
    {"ASSIGN_VARIABLE", nullptr, acts, 0, "", assign_variable},
    {"BROADCAST_ARGS", "BroadcastArgs"},
    {"RANDOM_STANDARD_NORMAL", "RandomStandardNormal dtype", computes, 114, kRandom},
    {"BUCKETIZE", "Bucketize", computes, 115, "boundaries:F"},
    {"RANDOM_UNIFORM", "RandomUniform dtype", computes, 114, kRandom},
    {"MULTINOMIAL", "Multinomial output_dtype", computes, 114, kRandom},
    {"GELU", nullptr, computes, 116, "approximate:b", gelu},
    {"DYNAMIC_UPDATE_SLICE", nullptr, moves, 0, "", dynamic_update_slice},
    {"RELU_0_TO_1", nullptr, computes, 0, "", relu_0_to_1},
    {"UNSORTED_SEGMENT_PROD", "UnsortedSegmentProd"},
    {"UNSORTED_SEGMENT_MAX", "UnsortedSegmentMax"},
    {"UNSORTED_SEGMENT_SUM", "UnsortedSegmentSum"},
    {"ATAN2", "Atan2"},
    {"UNSORTED_SEGMENT_MIN", "UnsortedSegmentMin"},
    {"SIGN", "Sign"},
    {"BITCAST", "Bitcast type", moves},
    {"BITWISE_XOR", "BitwiseXor", moves},
    {"RIGHT_SHIFT", "RightShift", moves},
    {"STABLEHLO_LOGISTIC"},
    {"STABLEHLO_ADD", "AddV2"},
    {"STABLEHLO_DIVIDE"},
    {"STABLEHLO_MULTIPLY", "Mul"},
    {"STABLEHLO_MAXIMUM", "Maximum"},
    {"STABLEHLO_RESHAPE"},
    {"STABLEHLO_CLAMP"},
    {"STABLEHLO_CONCATENATE"},
    {"STABLEHLO_BROADCAST_IN_DIM"},
    {"STABLEHLO_CONVOLUTION"},
    {"STABLEHLO_SLICE"},
    {"STABLEHLO_CUSTOM_CALL"},
    {"STABLEHLO_REDUCE"},
    {"STABLEHLO_ABS"},
    {"STABLEHLO_AND"},
    {"STABLEHLO_COSINE"},
    {"STABLEHLO_EXPONENTIAL"},
    {"STABLEHLO_FLOOR"},
    {"STABLEHLO_LOG"},
    {"STABLEHLO_MINIMUM", "Minimum"},
    {"STABLEHLO_NEGATE"},
    {"STABLEHLO_OR"},
    {"STABLEHLO_POWER"},
    {"STABLEHLO_REMAINDER"},
    {"STABLEHLO_RSQRT"},
    {"STABLEHLO_SELECT"},
    {"STABLEHLO_SUBTRACT"},
    {"STABLEHLO_TANH"},
    {"STABLEHLO_SCATTER", nullptr, computes, kSecondUnion + 7,
     "- window_axes:L skipped_axes:L indexed_axes:L vector_axis:l - body:i", xla_scatter},
    {"STABLEHLO_COMPARE"},
    {"STABLEHLO_CONVERT"},
    {"STABLEHLO_DYNAMIC_SLICE"},
    {"STABLEHLO_DYNAMIC_UPDATE_SLICE"},
    {"STABLEHLO_PAD", nullptr, moves, kSecondUnion + 10, "fronts:L backs:L gaps:L", xla_pad},
    {"STABLEHLO_IOTA"},
    {"STABLEHLO_DOT_GENERAL"},
    {"STABLEHLO_REDUCE_WINDOW", nullptr, computes, kSecondUnion + 13,
     "window:L strides:L base_dilations:L dilations:L padding:L body:i", xla_reduce_window},
    {"STABLEHLO_SORT"},
    {"STABLEHLO_WHILE"},
    {"STABLEHLO_GATHER", nullptr, moves, kSecondUnion + 16,
     "window_axes:L skipped_axes:L indexed_axes:L vector_axis:l sizes:L -", xla_gather},
    {"STABLEHLO_TRANSPOSE"},
    {"DILATE", nullptr, moves, kSecondUnion + 18, "", dilate},
    {"STABLEHLO_RNG_BIT_GENERATOR"},
    {"REDUCE_WINDOW", nullptr, computes, kSecondUnion + 20, "function:i", reduce_window},
    {"STABLEHLO_COMPOSITE", nullptr, acts, kSecondUnion + 21, "- decomposition:i - - -", composite},
    {"STABLEHLO_SHIFT_LEFT"},
    {"STABLEHLO_CBRT"},
    {"STABLEHLO_CASE"},
};

constexpr Builtin kCustomOps[] = {
    {"Convolution2DTransposeBias", nullptr, computes, 0, "", transpose_conv_with_bias},
    {"MaxPoolingWithArgmax2D", nullptr, computes, 0, "", max_pool_with_argmax},
    {"MaxUnpooling2D", nullptr, computes, 0, "", max_unpool},
    // Its results are floats, whatever the file declares.
    {"TFLite_Detection_PostProcess", nullptr, moves, 0, "", detection_post_process},
};
constexpr Builtin kFlex{"Flex", nullptr, moves, 0, "", flex};

Values refuse_compiled(Operation& op) {
  const bool is_edge_tpu = op.definition().custom_code.starts_with("edgetpu");
  refuse("unsupported-op",
         cat("is machine code: the model was compiled for ", is_edge_tpu ? "an Edge TPU" : "an Ethos-U"),
         "Convert the .tflite file that it was compiled from.");
}
constexpr Builtin kCompiled{"", nullptr, moves, 0, "", refuse_compiled};

bool is_in_schema(int code) { return code >= 0 && code < std::ssize(kBuiltins); }

}  // namespace

std::span<const Builtin> builtins() { return kBuiltins; }
std::span<const Builtin> custom_ops() { return kCustomOps; }

const Builtin* find_builtin(const OperatorDef& definition) {
  if (definition.code != kCustom)
    return is_in_schema(definition.code) && kBuiltins[definition.code].is_supported() ? &kBuiltins[definition.code]
                                                                                      : nullptr;
  const std::string_view name = definition.custom_code;
  if (name.starts_with(kFlex.name)) return &kFlex;
  if (name == "edgetpu-custom-op" || name == "ethos-u") return &kCompiled;
  const auto* found = std::ranges::find(kCustomOps, name, &Builtin::name);
  return found == std::end(kCustomOps) ? nullptr : found;
}

std::string name_of(const OperatorDef& definition) {
  if (definition.code == kCustom && !definition.custom_code.empty()) return std::string(definition.custom_code);
  return is_in_schema(definition.code) ? kBuiltins[definition.code].name : cat("BUILTIN_", definition.code);
}

}  // namespace pb2onnx::tflite
