// What needs no HDF5 library. tests/keras has the layers.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "lower/lowering.h"
#include "read/keras/config.h"
#include "read/keras/table.h"
#include "read/reading.h"

namespace pb2onnx::testing {
namespace {

// A layers model of TensorFlow.js, whose one shard has so many zeros.
Files layers_model(std::string_view layers, std::string_view weights = "", size_t floats = 0) {
  const std::string json = cat(
      R"({"modelTopology": {"class_name": "Sequential", "keras_version": "2.15.0", "config": {"layers": [
          {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [null, 2]}}, )",
      layers, R"(]}}, "weightsManifest": [{"paths": ["weights.bin"], "weights": [)", weights, "]}]}");
  return {{"model.json", memory_source(json)}, {"weights.bin", memory_source(std::string(4 * floats, '\0'))}};
}

constexpr std::string_view kDense =
    R"({"class_name": "Dense", "config": {"name": "d", "units": 3, "use_bias": false}})";
constexpr std::string_view kKernel = R"({"name": "d/kernel", "shape": [2, 3], "dtype": "float32"})";
constexpr std::string_view kLambda = R"({"class_name": "Lambda", "config": {"name": "scale"}})";

std::vector<Problem> problems_of(const Files& files, const Options& options = {}) {
  try {
    Imported imported(files, options);
    lower::lower_model(imported.model, options, imported.report.log);
    return {};
  } catch (const Refusal& refusal) {
    return refusal.problems();
  }
}

TEST_CASE("a layers model's ends and tensors have its layers' names") {
  const Imported imported(layers_model(kDense, kKernel, 6));
  CHECK(imported.report.format == "tfjs-layers");
  CHECK(imported.inputs() == Strings{"x"});
  CHECK(imported.outputs() == Strings{"d"});
  CHECK(imported.value("d/kernel").shape() == Ints{2, 3});
}

TEST_CASE("each weight of a Keras model is used once, and has the layer's shape") {
  CHECK_THAT(refusal_of(layers_model(kDense)), ContainsSubstring("there is no kernel for the layer d"));
  CHECK_THAT(refusal_of(layers_model(kDense, R"({"name": "d/kernel", "shape": [3, 2], "dtype": "float32"})", 6)),
             ContainsSubstring("has the shape [3,2], not [2,3]"));
  CHECK_THAT(
      refusal_of(layers_model(kDense, cat(kKernel, R"(, {"name": "d/bias", "shape": [3], "dtype": "float32"})"), 9)),
      ContainsSubstring("no layer takes its weight d/bias"));
}

TEST_CASE("a Lambda is refused with a cut that converts") {
  const Files files = layers_model(cat(kLambda, ", ", kDense), kKernel, 6);
  const std::vector<Problem> problems = problems_of(files);
  REQUIRE(problems.size() == 1);
  CHECK(problems[0].code == "unsupported-layer");
  CHECK_THAT(problems[0].message, ContainsSubstring("scale (Lambda)"));
  REQUIRE(problems[0].cut);
  Options options;
  options.inputs = {{problems[0].cut->inputs.at(0)}};
  options.outputs = problems[0].cut->outputs;
  CHECK(problems_of(files, options).empty());
}

TEST_CASE("one refusal names every Keras layer that is in the way") {
  const auto problems =
      problems_of(layers_model(cat(kLambda, R"(, {"class_name": "Relu", "config": {"name": "own"}})")));
  REQUIRE(problems.size() == 2);
  CHECK_THAT(problems[1].message, ContainsSubstring("own (Relu)"));
}

TEST_CASE("a Keras configuration may have Python's words for numbers") {
  const keras::Config config = keras::parse_config(R"(["a\" NaN", NaN, -Infinity, -1])", "model.json");
  CHECK(config.at(0).text() == "a\" NaN");
  CHECK(std::isnan(config.at(1).real()));
  CHECK(config.at(2).real() == -INFINITY);
  CHECK(config.at(3).integer() == -1);
}

TEST_CASE("a Keras configuration's tuples become lists, and the later of two namesakes counts") {
  const keras::Config config = keras::parse_config(
      R"({"size": [7], "strides": {"class_name": "__tuple__", "config": {"value": [2, 3]}}, "size": null})", "a.json");
  CHECK(config.items.size() == 2);
  CHECK(config["size"].is_none());
  CHECK(config["size"].items.empty());
  CHECK(config["strides"].ints() == Ints{2, 3});
  CHECK(config["strides"].at(1).key == "strides");
}

TEST_CASE("Keras's files that cannot be read here say why") {
  CHECK_THAT(refusal_of(file("\x89HDF\r\n\x1a\n", "model.h5")), ContainsSubstring("no HDF5 library"));
  const std::string json = R"({"class_name": "Sequential", "config": {"layers": []}, "keras_version": "2.4.0"})";
  CHECK_THAT(refusal_of(file(json, "net.json")), ContainsSubstring("weights are not beside it"));
  CHECK_THAT(refusal_of(file(json.substr(0, 60), "net.json")), ContainsSubstring("cut short"));
  CHECK_THAT(refusal_of(file(R"({"class_name": "Sequential", "config": [], "keras_version": "1.2.2"})", "net.json")),
             ContainsSubstring("Keras 1.2.2"));
}

// tests/keras, and docs/layers.md, know the table through this file.
TEST_CASE("the list of Keras's layers is current") {
  std::string text;
  for (const keras::Family& family : keras::families()) {
    for (const keras::Entry& entry : family.entries())
      text += cat(entry.names, "\t", family.title, family.has_ops ? "\top\t" : "\tlayer\t", entry.limits, "\n");
  }
  const std::string path = PB2ONNX_FIXTURES "/keras/table.gen.tsv";
  if (std::getenv("PB2ONNX_UPDATE") != nullptr) std::ofstream(path) << text;
  std::ifstream stored(path);
  INFO("Run this test with PB2ONNX_UPDATE=1, then node tests/keras/docs.mjs.");
  const bool is_current = std::string(std::istreambuf_iterator<char>(stored), {}) == text;
  CHECK(is_current);
}

}  // namespace
}  // namespace pb2onnx::testing
