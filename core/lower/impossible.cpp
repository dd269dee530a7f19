// Well-known ops that standard ONNX cannot express, so that a refusal can say why.
#include "lower/table.h"

namespace pb2onnx::lower {
namespace {

void add_codecs(Table& table) {
  table.add_impossible({"DecodeAndCropJpeg", "DecodeBmp", "DecodeGif", "DecodeImage", "DecodeJpeg", "DecodePng",
                        "DecodeWebP", "ExtractJpegShape"},
                       "the ONNX runtimes cannot decode an image file");
  table.add_impossible({"EncodeJpeg", "EncodeJpegVariableQuality", "EncodePng"}, "ONNX cannot encode an image file");
  table.add_impossible({"DecodeWav", "EncodeWav"}, "ONNX cannot read or write a WAV file");
  table.add_impossible({"DecodeBase64", "DecodeCompressed", "DecodePaddedRaw", "DecodeRaw", "EncodeBase64"},
                       "ONNX cannot reach the bytes of a string");
  table.add_impossible({"ParseExample", "ParseExampleV2", "ParseSequenceExample", "ParseSequenceExampleV2",
                        "ParseSingleExample", "ParseSingleSequenceExample"},
                       "ONNX cannot parse a serialised tf.Example");
  table.add_impossible({"DecodeCSV", "DecodeJSONExample", "DecodeProtoV2", "DeserializeManySparse", "DeserializeSparse",
                        "EncodeProto", "ParseTensor", "SerializeManySparse", "SerializeSparse", "SerializeTensor"},
                       "ONNX cannot read or write serialised data");
}

void add_text(Table& table) {
  table.add_impossible({"Fingerprint", "RaggedCross", "SparseCross", "SparseCrossHashed"}, "ONNX cannot hash a string");
  table.add_impossible({"StringLength", "Substr", "UnicodeDecode", "UnicodeDecodeWithOffsets", "UnicodeTranscode"},
                       "ONNX cannot take a string apart into its characters");
  table.add_impossible({"UnicodeEncode"}, "ONNX cannot make a string from character codes");
  table.add_impossible({"RegexFullMatch"}, "ONNX needs a regular expression that is fixed in the model");
  table.add_impossible({"CaseFoldUTF8", "NormalizeUTF8", "RegexSplitWithOffsets", "SentencepieceOp",
                        "SentencepieceTokenizeOp", "WhitespaceTokenizeWithOffsets", "WordpieceTokenizeWithOffsets"},
                       "ONNX has no tokenisers like those of TensorFlow Text");
}

void add_outside_world(Table& table) {
  table.add_impossible({"EagerPyFunc", "PyFunc", "PyFuncStateless"},
                       "it calls a Python function, whose code is not in the model");
  table.add_impossible({"MatchingFiles", "ReadFile", "ReaderReadUpToV2", "ReaderReadV2", "RestoreV2", "SaveV2",
                        "TFRecordReaderV2", "TextLineReaderV2", "WholeFileReaderV2", "WriteFile"},
                       "an ONNX model cannot read or write files");
  table.add_impossible({"Timestamp"}, "an ONNX model has no clock");
  table.add_impossible({"LookupTableInsertV2", "LookupTableRemoveV2"},
                       "an ONNX model cannot change a table between runs");
  table.add_impossible({"AudioSummaryV2", "HistogramSummary", "ImageSummary", "MergeSummary", "ScalarSummary"},
                       "it writes a summary for TensorBoard");
}

}  // namespace

void add_impossible_ops(Table& table) {
  add_codecs(table);
  add_text(table);
  add_outside_world(table);
  table.add_impossible(
      {"XlaCallModule"},
      "it holds a StableHLO program, and no TensorFlow ops. Export the model again with "
      "jax2tf.convert(..., native_serialization=False), in a version of JAX that still has that setting");
  table.add_impossible({"Eig", "SelfAdjointEigV2", "Svd"}, "ONNX has no eigenvalue or singular value decomposition");
}

}  // namespace pb2onnx::lower
