// The whole pipeline, on graphs in TensorFlow's text format.
#include "convert.h"

#include <algorithm>
#include <future>
#include <map>

#include "read/reading.h"

namespace pb2onnx::testing {
namespace {

class MemoryHost final : public Host {
 public:
  ByteSink& open(OutputKind kind, const std::string& /*name*/, uint64_t size) override {
    promised[kind] = size;
    return files[kind];
  }

  std::map<OutputKind, MemorySink> files;
  std::map<OutputKind, uint64_t> promised;
};

// A node of float32.
std::string step(std::string_view name, std::string_view op, const Strings& inputs, std::string_view attributes = "") {
  return cat("node { name: '", name, "' op: '", op, "' input: ['", join(inputs, "', '"),
             "'] attr { key: 'T' value { type: DT_FLOAT } } ", attributes, " }\n");
}

Files with_input(std::string_view nodes) {
  return file(
      cat("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } "
          "attr { key: 'shape' value { shape { dim { size: 1024 } } } } }\n",
          nodes, "versions { producer: 27 }"));
}

Report report_of(const Files& files, const Options& options) {
  MemoryHost host;
  return convert(files, options, host);
}

std::vector<Problem> problems_of(const Files& files, const Options& options = {}) {
  MemoryHost host;
  try {
    convert(files, options, host);
  } catch (const Refusal& refusal) {
    CHECK(host.files.empty());
    return refusal.problems();
  }
  return {};
}

int64_t warning_count(const Report& report) {
  return std::ranges::count(report.log.entries(), LogEntry::Kind::warning, &LogEntry::kind);
}

TEST_CASE("an attribute that no translator reads is a refusal") {
  const auto problems = problems_of(with_input(step("y", "Relu", {"x"}, "attr { key: 'leak' value { f: 0.5 } }")));
  REQUIRE(problems.size() == 1);
  CHECK(problems[0].node == "y");
  CHECK_THAT(problems[0].message, ContainsSubstring("leak = 0.5"));
}

TEST_CASE("all unsupported ops come in one refusal, each once with its count") {
  const auto problems = problems_of(with_input(step("a", "BesselI0", {"x"}) + step("b", "BesselK1", {"a"}) +
                                               step("c", "BesselI0", {"b"}) + step("y", "Relu", {"c"})));
  REQUIRE(problems.size() == 2);
  CHECK(cat(problems[0].op, problems[0].count, " ", problems[1].op, problems[1].count) == "BesselI02 BesselK11");
}

TEST_CASE("the cut that a refusal offers converts") {
  const Files files = with_input(step("a", "Tanh", {"x"}) + step("b", "Relu", {"a"}) + step("y", "BesselI0", {"b"}));
  const auto problems = problems_of(files);
  REQUIRE(problems.size() == 1);
  const Cut cut = problems[0].cut.value_or(Cut{});
  CHECK(cut.outputs == Strings{"b:0"});
  CHECK(report_of(files, {.outputs = cut.outputs}).after.nodes == 2);
}

TEST_CASE("an unsupported op is no matter where no output needs it") {
  const Files files = with_input(step("unused", "BesselI0", {"x"}) + step("y", "Relu", {"x"}));
  CHECK(problems_of(files, {.outputs = {"y:0"}}).empty());
}

TEST_CASE("an op can be kept as a custom one") {
  const Files files = with_input(step("a", "BesselI0", {"x"}) + step("y", "Relu", {"a"}));
  MemoryHost host;
  CHECK(convert(files, {.custom_ops = {{"BesselI0", "com.example"}}}, host).after.nodes == 2);
  CHECK_THAT(host.files[OutputKind::model].bytes(), ContainsSubstring("com.example"));
  CHECK(warning_count(report_of(files, {.continue_on_error = true})) == 1);
}

TEST_CASE("a rewrite to skip must be one that can be") {
  const Files files = with_input(step("y", "Relu", {"x"}));
  CHECK(problems_of(files, {.skip_rewrites = {"layout", "all"}}).empty());
  const auto misspelt = problems_of(files, {.skip_rewrites = {"layuot"}});
  REQUIRE(misspelt.size() == 1);
  CHECK(misspelt[0].code == "invalid-option");
  CHECK_THAT(misspelt[0].message, ContainsSubstring("Did you mean layout?"));
  CHECK_THAT(problems_of(files, {.skip_rewrites = {"opset"}}).at(0).message, ContainsSubstring("cannot be skipped"));
}

TEST_CASE("a caveat that holds for several nodes is one warning") {
  const Report report =
      report_of(with_input(step("a", "RandomShuffle", {"x"}) + step("y", "RandomShuffle", {"a"})), {});
  REQUIRE(warning_count(report) == 1);
  CHECK(std::ranges::find(report.log.entries(), LogEntry::Kind::warning, &LogEntry::kind)->origins ==
        Strings{"a", "y"});
}

TEST_CASE("weights go in the model or beside it, in files of the promised sizes") {
  std::string weights;
  for (int i = 0; i < 4096; ++i) weights += static_cast<char>('A' + i % 23);
  const Files files = with_input(
      cat("node { name: 'w' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'value' value { "
          "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1024 } } tensor_content: '",
          weights, "' } } } }\n", step("y", "Mul", {"x", "w"})));
  for (const bool is_large : {false, true}) {
    MemoryHost host;
    convert(files, {.large_model = is_large}, host);
    REQUIRE(host.files.size() == (is_large ? 2 : 1));
    for (const auto& [kind, sink] : host.files) {
      CHECK(sink.bytes().size() == host.promised[kind]);
      const bool has_weights = sink.bytes().find(weights) != std::string::npos;
      CHECK(has_weights == (is_large == (kind == OutputKind::external_data)));
    }
  }
}

std::string constant(std::string_view name, std::string_view dtype, std::string_view tensor) {
  return cat("node { name: '", name, "' op: 'Const' attr { key: 'dtype' value { type: ", dtype,
             " } } attr { key: 'value' value { tensor { ", tensor, " } } } }\n");
}

TEST_CASE("a large model is written in steps") {
  const Files files = with_input(
      cat(constant("w", "DT_FLOAT",
                   "dtype: DT_FLOAT tensor_shape { dim { size: 9000 } dim { size: 1024 } } float_val: [1, 2]"),
          step("y", "Mul", {"x", "w"})));
  MemoryHost host;
  Writer writer(files, {}, host);
  CHECK(host.files.empty());
  REQUIRE(writer.write_some());
  const std::string& bytes = host.files[OutputKind::model].bytes();
  CHECK(bytes.size() < host.promised[OutputKind::model]);
  CHECK(!writer.write_some());
  CHECK(bytes.size() == host.promised[OutputKind::model]);
  CHECK(bytes.size() == writer.report().after.bytes);
}

TEST_CASE("conversions on several threads give the same bytes") {
  const Files files = with_input(step("a", "Asinh", {"x"}) + step("b", "Softsign", {"a"}) + step("y", "Cosh", {"b"}));
  const auto model_at = [&](int opset) {
    MemoryHost host;
    convert(files, {.opset = opset}, host);
    return host.files[OutputKind::model].bytes();
  };
  constexpr int kOpset = 22;
  std::vector<std::future<std::string>> models(4);
  for (auto& model : models) model = std::async(std::launch::async, model_at, kOpset);
  const std::string expected = model_at(kOpset);
  for (auto& model : models) CHECK(model.get() == expected);
}

TEST_CASE("XlaCallModule is refused with the export setting that avoids it") {
  const auto problems = problems_of(with_input(
      "node { name: 'y' op: 'XlaCallModule' input: 'x' attr { key: 'Tin' value { list { type: DT_FLOAT } } } "
      "attr { key: 'Tout' value { list { type: DT_FLOAT } } } attr { key: 'Sout' value { list { shape {} } } } "
      "attr { key: 'version' value { i: 9 } } attr { key: 'module' value { s: '' } } }\n"));
  REQUIRE(problems.size() == 1);
  CHECK_THAT(problems[0].message, ContainsSubstring("native_serialization=False"));
}

TEST_CASE("the sizes of a Split stay in the model when the weights lie beside it") {
  const Files files = with_input(
      cat(constant("sizes", "DT_INT32", "dtype: DT_INT32 tensor_shape { dim { size: 256 } } int_val: [769, 1]"),
          constant("axis", "DT_INT32", "dtype: DT_INT32 int_val: 0"),
          step("y", "SplitV", {"x", "sizes", "axis"}, "attr { key: 'num_split' value { i: 256 } }")));
  MemoryHost host;
  const Report report = convert(files, {.outputs = {"y:0", "y:1"}, .large_model = true}, host);
  CHECK(report.after.ops.contains("Split"));
  CHECK(!host.files.contains(OutputKind::external_data));
}

Files with_image(std::string_view nodes) {
  return file(cat("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }\n", nodes));
}

TEST_CASE("a Const whose dtype is not its value's is refused") {
  const auto resized = [](std::string_view dtype) {
    return with_image(cat(constant("size", dtype, "dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: 0.5"),
                          step("y", "ResizeArea", {"x", "size"})));
  };
  const Options options{.inputs = {{.name = "x:0", .shape = {{1, 4, 4, 1}}}}};
  const auto problems = problems_of(resized("DT_INT32"), options);
  REQUIRE(problems.size() == 1);
  CHECK_THAT(problems[0].message, ContainsSubstring("its dtype is int32, but its value is float32"));
  CHECK(problems_of(resized("DT_FLOAT"), options).size() == 1);
}

TEST_CASE("a convolution's groups must divide its outputs, and an assumed group fixes the input's channels") {
  const Files files = with_image(cat(
      constant("w", "DT_FLOAT",
               "dtype: DT_FLOAT tensor_shape { dim { size: 1 } dim { size: 1 } dim { size: 1 } dim { size: 4 } }"),
      step("y", "Conv2D", {"x", "w"},
           "attr { key: 'strides' value { list { i: [1, 1, 1, 1] } } } attr { key: 'padding' value { s: 'SAME' } }")));
  const auto with_channels = [](int64_t channels) {
    return Options{.inputs = {{.name = "x:0", .shape = {{1, 8, 8, channels}}}}};
  };
  CHECK(problems_of(files, with_channels(2)).empty());
  const auto problems = problems_of(files, with_channels(3));
  REQUIRE(problems.size() == 1);
  CHECK_THAT(problems[0].message, ContainsSubstring("4 outputs fall into 3 groups"));
  const Report report = report_of(files, {});
  CHECK(report.inputs.at(0).shape.value().back() == ReportedSize(int64_t{1}));
}

}  // namespace
}  // namespace pb2onnx::testing
