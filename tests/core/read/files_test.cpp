#include <algorithm>
#include <cmath>
#include <random>

#include "read/fixtures.h"
#include "read/tables.h"
#include "read/tf/checkpoint/checkpoint_index.h"
#include "read/tf/checkpoint/slices.h"
#include "read/tf/wire/text_format.h"

namespace pb2onnx::testing {
namespace {

using std::string_literals::operator""s;

std::string binary(const std::string& text) {
  return tf::text_to_binary(file(text).front(), tf::message_schema("GraphDef"));
}

std::string constant_graph(std::string_view tensor) {
  return cat("node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { ", tensor, " } } } }");
}

TEST_CASE("other files are named by their content") {
  const std::pair<std::string, std::string> samples[] = {
      {"", "empty-file"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "lfs-pointer"},
      {"\n<!DOCTYPE html><title>a</title>", "web-page"},
      {"\x08\x09\x12\x01x\x3a\x02\x12\x00"s, "already-onnx"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"PK\x03\x04 model/data.pkl", "PyTorch"},
      {R"({"format": "graph-model"})", "TensorFlow.js"},
      {"\xfd"
       "7zXZ\0"s,
       "xz archive"},
      {fixture_bytes("partitioned/model-3.index"), "side-file"},
      {"item { id: 1 }", "not-a-model"},
  };
  for (const auto& [bytes, expected] : samples) CHECK_THAT(refusal_of(file(bytes)), ContainsSubstring(expected));
  CHECK_THAT(refusal_of(together(file(R"({"keras_version": "3"})", "metadata.json"), file("a", "README"))),
             ContainsSubstring("Keras"));
}

TEST_CASE("a file that ends early says so") {
  for (const char* path : {"frozen.pb", "frozen.pbtxt", "state/saved_model.pb", "switches/model-3.meta"}) {
    const std::string bytes = fixture_bytes(path);
    CHECK_THAT(refusal_of(file(bytes.substr(0, bytes.size() / 2))), ContainsSubstring("truncated-file"));
  }
}

TEST_CASE("a loop's counter is not taken for an output") {
  CHECK(Imported(file(fixture_bytes("frozen.pb"))).outputs() == Strings{"y:0"});
  CHECK(Imported(folder("switches")).outputs() == Strings{"y:0", "last_next", "mean_next", "turns_next"});
  CHECK(Imported(folder("partitioned")).outputs() == Strings{"scores:0"});
}

TEST_CASE("an assignment behind a constant condition makes no state") {
  CHECK(Imported(folder("switches"), {.set = {{"update", "false"}}}).inputs() == Strings{"x:0", "last", "turns"});
}

TEST_CASE("one model is chosen among several") {
  const std::string graph = fixture_bytes("frozen.pb");
  const Files zoo = together(folder("state", "saved/"), together(file(graph, "a/graph"), folder("switches")));
  CHECK(Imported(zoo).report.format == "graphdef");
  CHECK(Imported(zoo, {.model = "saved/"}).report.format == "saved-model");
  CHECK_THAT(refusal_of(zoo, {.model = "sav"}), ContainsSubstring("not-found"));
  CHECK_THAT(refusal_of(with(zoo, "b.pb", graph)),
             ContainsSubstring("several-models: There are 2 models here: a/graph and b.pb"));
  CHECK(Imported(together(folder("state", "m/9/"), folder("sharded", "m/10/"))).inputs() == Strings{"words"});
  CHECK_THAT(refusal_of(together(folder("state", "m9/"), folder("sharded", "m10/"))),
             ContainsSubstring("several-models"));
}

TEST_CASE("a SavedModel's ends go by its signature") {
  const Files files = folder("state");
  const Imported imported(files);
  CHECK(imported.inputs() == Strings{"steps", "x", "rows_1", "total", "turns"});
  CHECK(imported.outputs() == Strings{"after", "before", "rows", "rows_next", "total_next", "turns_next"});
  CHECK(Imported(files, {.inputs = {{"x"}}, .outputs = {"before"}}).outputs() == Strings{"before", "total_next"});
  CHECK(Imported(files, {.use_graph_names = true}).inputs().front() == "serving_default_steps:0");
  CHECK_THAT(refusal_of(files, {.signature = "predict"}), ContainsSubstring("It has serving_default"));
  CHECK_THAT(refusal_of(files, {.tags = Strings{"train"}}), ContainsSubstring("It has: \"serve\""));
}

TEST_CASE("missing and damaged weights are refused") {
  const Files files = folder("state");
  const std::string index = "variables/variables.index";
  const std::string data = "variables/variables.data-00000-of-00001";
  const auto flipped = [&](const std::string& path) {
    std::string bytes = fixture_bytes("state/" + path);
    bytes[1] ^= 1;
    return with(files, path, bytes);
  };
  CHECK_THAT(refusal_of(with(files, index, std::nullopt)), ContainsSubstring("missing-variables"));
  CHECK_THAT(refusal_of(with(files, data, std::nullopt)), ContainsSubstring("missing-variables"));
  CHECK_THAT(refusal_of(with(files, data, "abc")), ContainsSubstring("truncated-file"));
  CHECK_THAT(refusal_of(with(files, data, "version https://git-lfs.github.com")), ContainsSubstring("lfs-pointer"));
  CHECK_THAT(refusal_of(flipped(data)), ContainsSubstring("checksum"));
  CHECK_THAT(refusal_of(flipped(index)), ContainsSubstring("damaged-weights"));
  CHECK_THAT(refusal_of(with(files, index, fixture_bytes("switches/model-3.index"))),
             ContainsSubstring("mismatched-weights"));
  CHECK_THAT(refusal_of(with(folder("sharded"), "assets/words.txt", std::nullopt)), ContainsSubstring("missing-asset"));
  CHECK_THAT(refusal_of(with(folder("sharded"), "assets/words.txt", "a\n\nb")), ContainsSubstring("line 2"));
}

TEST_CASE("files that were picked one by one, or saved at another step, are found") {
  Files flat = folder("sharded");
  for (InputFile& input : flat) input.path.erase(0, input.path.rfind('/') + 1);
  CHECK(Imported(flat).ops() == Imported(folder("sharded")).ops());
  const Files stepped = with(with(folder("switches"), "model-3.meta", std::nullopt), "model.meta",
                             fixture_bytes("switches/model-3.meta"));
  CHECK(Imported(stepped, {.outputs = {"y"}}).model.state.size() == 3);
}

TEST_CASE("a large tensor stays in its file") {
  const std::string content = std::string(20000, 'a') + "bcde";
  const Files files = file(binary(
      constant_graph(cat("dtype: DT_INT32 tensor_shape { dim { size: 5001 } } tensor_content: '", content, "'"))));
  const Tensor tensor = Imported(files).value("c");
  REQUIRE(tensor.recipe().untouched() != nullptr);
  CHECK(tensor.recipe().untouched()->source == files.front().bytes);
  CHECK(tensor.bytes() == content);
}

TEST_CASE("the text format's spellings mean the same") {
  CHECK(binary("\xef\xbb\xbf# a\r\nnode: [<name: \"a\" 'b'; input: ['\\x41\\102\\u00e9\\ud83d\\ude00', \"\\\"\\n\"],>] "
               "# end") == binary("node { name: 'ab' input: 'AB\xc3\xa9\xf0\x9f\x98\x80' input: '\"\\012' }"));
  CHECK(binary("node { experimental_type { type_id: TFT_PRODUCT args { s: 'a' } } }") == binary("node {}"));
  CHECK(binary("\xc2\xa0node\xc2\xa0{ name: '\xc2\xa0' }") == binary("node { name: '\\302\\240' }"));
  const auto numbers = [](const char* type, const char* values) {
    return Imported(file(constant_graph(cat("dtype: ", type, " tensor_shape { dim { size: 4 } } ", values))))
        .value("c")
        .to_doubles();
  };
  CHECK(numbers("1", "float_val: [-inf, 1e+2f, - .5, Infinity]") ==
        std::vector<double>{-INFINITY, 100, -0.5, INFINITY});
  CHECK(numbers("DT_INT32", "int_val: [0x1F, 010, -7, 0]") == std::vector<double>{31, 8, -7, 0});
  CHECK(numbers("DT_BOOL", "bool_val: [t, False, 1, false]") == std::vector<double>{1, 0, 1, 0});
}

TEST_CASE("a mistake in a text graph is named with its line") {
  CHECK_THAT(refusal_of(file("node {\n\n inptu: 'a' }")),
             ContainsSubstring("line 3: a NodeDef has no field named inptu"));
  CHECK_THAT(refusal_of(file("node { name: 'a\n' }")), ContainsSubstring("line 1: a string is not closed"));
  CHECK_THAT(refusal_of(file(constant_graph("dtype: DT_FLOT"))), ContainsSubstring("DT_FLOT"));
  CHECK_THAT(refusal_of(file("node {\r\r\n name: \xe2\x80\x9c"
                             "a' }")),
             ContainsSubstring("line 3: expected a string, and not a character beyond ASCII"));
  CHECK_THAT(refusal_of(file("node { name: 'a' op: 'b'\n\x1b[0m }")),
             ContainsSubstring("line 2: expected a field's name, and not the control character 27"));
  std::string deep = "node { experimental_type {";
  for (int i = 0; i < 1000; ++i) deep += "args {";
  CHECK_THAT(refusal_of(file(deep)), ContainsSubstring("nest deeper"));
}

TEST_CASE("CRC32C gives its published check values, and the same in pieces as whole") {
  CHECK(tf::extend_crc32c(0, "123456789") == 0xe3069283);
  CHECK(tf::extend_crc32c(0, std::string(32, '\xff')) == 0x62a8ab43);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (const size_t size : {16384, 16399, 19744, 100001}) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
    uint32_t crc = 7;
    for (size_t at = 0; at < size; at += 13) crc = tf::extend_crc32c(crc, std::string_view(bytes).substr(at, 13));
    CHECK(tf::extend_crc32c(7, bytes) == crc);
  }
}

TEST_CASE("an index's keys share their beginnings, but no more than there is") {
  const auto entries = [](const std::string& block) {
    return tf::read_checkpoint_index(*memory_source(table_around(block + std::string(4, '\0'))));
  };
  CHECK(entries("\0\2\1abX\1\1\1cY"s) == tf::IndexEntries{{"ab", "X"}, {"ac", "Y"}});
  CHECK_THROWS_AS(entries("\0\2\1abX\3\1\1cY"s), tf::Malformed);
}

TEST_CASE("an index may be compressed with Snappy") {
  const auto entries = [](const std::string& block) {
    return tf::read_checkpoint_index(*memory_source(table_around(block, 1)));
  };
  // 16 bytes: 6 spelt out, 6 from 2 back, 1 spelt out, 3 from 1 back.
  CHECK(entries("\x10\x14\0\1\x08kxy\x09\2\0\0\x0a\1\0"s) == tf::IndexEntries{{"k", "xyxyxyxy"}});
  CHECK_THROWS_AS(entries("\x10\x14\0\1\x08kxy\x09\7\0\0\x0a\1\0"s), tf::Malformed);
}

TEST_CASE("a SavedModel's fields may come in any order") {
  std::string text = "meta_graphs {";
  for (int i = 0; i < 20; ++i) text += cat("collection_def { key: 'c", i, "' }");
  text += "graph_def { " + constant_graph("dtype: DT_FLOAT") + " } } saved_model_schema_version: 1";
  CHECK(Imported(file(tf::text_to_binary(file(text).front(), tf::message_schema("SavedModel")))).ops() == "Const");
}

TEST_CASE("any block of a tensor is assembled from its parts") {
  const auto block = [](const tf::Box& box) {
    Ints numbers;
    for (int64_t i = 0; i < element_count(box.size); ++i) {
      const Ints at{i / box.size[2] / box.size[1], i / box.size[2] % box.size[1], i % box.size[2]};
      numbers.push_back((100 * (at[0] + box.start[0])) + (10 * (at[1] + box.start[1])) + at[2] + box.start[2]);
    }
    return tf::Part{box, Tensor::from_ints(DType::i16, box.size, numbers)};
  };
  const std::vector parts{block({{0, 0, 0}, {1, 4, 5}}), block({{1, 0, 0}, {2, 4, 2}}), block({{1, 0, 2}, {2, 1, 3}}),
                          block({{1, 1, 2}, {2, 3, 3}})};
  for (const char* slice : {"", "3 4 5 -:1,2:1,3", "3 4 5 2,1:-:4,1"}) {
    const tf::Box box = tf::parse_slice(slice, {3, 4, 5}).value_or(tf::Box{});
    const Tensor tensor = tf::assemble(box, parts);
    const std::string expected = block(box).tensor.bytes();
    CHECK(tensor.bytes() == expected);
    std::string middle(expected.size() - 4, '\0');
    tensor.recipe().read(2, std::as_writable_bytes(std::span(middle)));
    CHECK(middle == expected.substr(2, middle.size()));
  }
  CHECK_FALSE(tf::parse_slice("3 4 5 -:3,2:-", {3, 4, 5}));
}

}  // namespace
}  // namespace pb2onnx::testing
