#include "read/reading.h"

namespace pb2onnx::testing {
namespace {

std::string attr(std::string_view key, std::string_view value) {
  return cat("attr { key: '", key, "' value { ", value, " } } ");
}

std::string node(std::string_view name, std::string_view op, const Strings& inputs = {},
                 std::string_view attributes = "", std::string_view field = "node") {
  std::string text = cat(field, " { name: '", name, "' op: '", op, "' ", attributes);
  for (const std::string& input : inputs) text += cat("input: '", input, "' ");
  return text + "}\n";
}

std::string typed(std::string_view shape, std::string_view type = "DT_FLOAT") {
  return attr("dtype", cat("type: ", type)) + attr("shape", cat("shape { ", shape, " }"));
}

constexpr std::string_view kMatrix = "dim { size: -1 } dim { size: 2 }";

std::string constant(std::string_view name, std::string_view tensor = "dtype: DT_FLOAT float_val: 1") {
  return node(name, "Const", {}, attr("value", cat("tensor { ", tensor, " }")));
}

// A graph with the input x.
Files graph(std::string_view nodes) {
  return file(cat(node("x", "Placeholder", {}, typed(kMatrix)), nodes, "versions { producer: 27 }"));
}

// From a float `a` to a float.
std::string function(std::string_view name, std::string_view nodes, std::string_view result) {
  return cat("library { function { signature { name: '", name,
             "' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'r' type: DT_FLOAT } } ", nodes,
             "ret { key: 'r' value: '", result, "' } } }\n");
}

std::string inner(std::string_view name, std::string_view op, const Strings& inputs, std::string_view attributes = "") {
  return node(name, op, inputs, attributes, "node_def");
}

TEST_CASE("nodes are sorted, typed and given their defaults") {
  const Imported imported(
      graph(node("y", "LeakyRelu", {"sum"}) +
            node("sum", "Sum", {"x:0", "axis"},
                 attr("keep_dims", "b: true") + attr("Tidx", "type: DT_INT32") + attr("_class", "s: 'z'")) +
            constant("axis", "dtype: DT_INT32 int_val: 1")));
  CHECK(imported.ops() == "Const Sum LeakyRelu");
  CHECK(imported.node("y").output()->dtype() == DType::f32);
  CHECK(imported.node("y").attributes.get<float>("alpha") == 0.2F);
  Strings to_read;
  for (const auto& entry : imported.node("sum").attributes) {
    if (entry.must_be_read) to_read.push_back(entry.name);
  }
  CHECK(to_read == Strings{"keep_dims"});
  CHECK_FALSE(imported.node("sum").attributes.has("_class"));
}

TEST_CASE("an old Placeholder's empty shape is unknown, and a new one's a scalar") {
  const std::string nodes = node("x", "Placeholder", {}, typed("")) + node("y", "Neg", {"x"});
  CHECK_FALSE(Imported(file(nodes + "versions { producer: 21 }")).model.graph->inputs()[0]->has_rank());
  CHECK(Imported(file(nodes + "versions { producer: 22 }")).model.graph->inputs()[0]->rank() == 0);
}

TEST_CASE("the outputs are found among what training and saving leave") {
  const Imported imported(graph(node("y", "Softmax", {"x"}) + node("labels", "Placeholder", {}, typed(kMatrix)) +
                                node("loss", "SoftmaxCrossEntropyWithLogits", {"x", "labels"}) +
                                node("total", "Neg", {"loss"}) + node("gradients/step", "Neg", {"loss:1"}) +
                                constant("tag", "dtype: DT_STRING") + node("watch", "HistogramSummary", {"tag", "x"}) +
                                constant("unused")));
  CHECK(imported.inputs() == Strings{"x:0"});
  CHECK(imported.outputs() == Strings{"y:0"});
}

TEST_CASE("an output that only a summary uses is still found") {
  CHECK(Imported(graph(node("y", "Softmax", {"x"}) + constant("tag", "dtype: DT_STRING") +
                       node("watch", "HistogramSummary", {"tag", "y"})))
            .outputs() == Strings{"y:0"});
}

TEST_CASE("a graph that trains gets the tensor that its loss is computed from") {
  const std::string loss = node("labels", "Placeholder", {}, typed(kMatrix)) +
                           node("error", "SquaredDifference", {"y", "labels"}) + constant("axes", "dtype: DT_INT32") +
                           node("loss", "Mean", {"error", "axes"}, attr("_output_shapes", "list { shape {} }"));
  const std::string network = node("w", "VariableV2", {}, typed("")) + node("y", "MatMul", {"x", "w"});
  const Inspection inspection =
      inspect_model(graph(network + loss + node("step", "ApplyGradientDescent", {"w", "x", "x"})), {});
  REQUIRE(inspection.outputs.size() == 1);
  CHECK(inspection.outputs[0].name == "y:0");
}

TEST_CASE("only what the outputs need is judged") {
  const Files files =
      graph(node("y", "Neg", {"x", "^update", "^absent"}) + constant("broken", "dtype: DT_FLOAT tensor_content: 'a'") +
            node("update", "AssignSub", {"broken", "lost"}));
  CHECK(Imported(files, {.outputs = {"y"}}).ops() == "Neg");
  CHECK_THAT(refusal_of(files, {.outputs = {"broken"}}), ContainsSubstring("broken (Const) holds 1 bytes"));
}

TEST_CASE("named ends cut the graph, and take shapes and new names") {
  const Files files = graph(node("a", "Stranger", {"x"}) + node("b", "Neg", {"a:1"}, attr("T", "type: DT_DOUBLE")) +
                            node("c", "Abs", {"b"}));
  const Imported imported(
      files, {.inputs = {{"a:1", std::vector<int64_t>{-1, 4}}}, .outputs = {"b"}, .rename_inputs = {"in"}});
  CHECK(imported.ops() == "Neg");
  CHECK(imported.inputs() == Strings{"in"});
  CHECK(imported.outputs() == Strings{"b:0"});
  CHECK(imported.model.graph->inputs()[0]->dtype() == DType::f64);
  CHECK(cat(imported.model.graph->inputs()[0]->dims()) == "[in_dim0,4]");
  CHECK_THAT(refusal_of(files, {.rename_outputs = {"p", "q"}}), ContainsSubstring("2 new names for 1 outputs"));
  CHECK_THAT(refusal_of(files, {.inputs = {{"x", std::vector<int64_t>{2}}}}),
             ContainsSubstring("has 1 dimensions, but the input has 2"));
  CHECK_THAT(refusal_of(files, {.outputs = {"c:1"}}), ContainsSubstring("has 1 output"));
}

TEST_CASE("a misspelt name gets the near one") {
  const Files files = graph(node("head/probabilities", "Softmax", {"x"}));
  for (const char* slip : {"head/probabilites:0", "probabilities", "import/head/probabilities"}) {
    CHECK_THAT(refusal_of(files, {.outputs = {slip}}), ContainsSubstring("Did you mean head/probabilities?"));
  }
  CHECK_THAT(refusal_of(files, {.outputs = {"logits"}}), !ContainsSubstring("Did you mean"));
}

TEST_CASE("a default is frozen unless it is wanted, or the only input") {
  const std::string with_default = constant("one") + node("keep", "PlaceholderWithDefault", {"one"}, typed(""));
  const Files files = graph(with_default + node("y", "Mul", {"x", "keep"}));
  CHECK(Imported(files).inputs() == Strings{"x:0"});
  CHECK(Imported(files, {.ignore_default = {"keep"}}).inputs() == Strings{"x:0", "keep:0"});
  CHECK_THAT(refusal_of(files, {.use_default = {"x"}}), ContainsSubstring("x has no default"));
  const Files alone = file(with_default + node("y", "Neg", {"keep"}));
  CHECK(Imported(alone).inputs() == Strings{"keep:0"});
  CHECK(Imported(alone, {.outputs = {"y"}}).inputs().empty());
  CHECK(Imported(alone, {.use_default = {"keep"}}).inputs().empty());
}

TEST_CASE("an input is frozen at a given value") {
  const Files files =
      graph(node("n", "Placeholder", {}, typed("dim { size: 2 }", "DT_INT64")) + node("y", "Tile", {"x", "n"}));
  const auto with = [](const char* name, const char* text) { return Options{.set = {{name, text}}}; };
  CHECK(Imported(files, with("x", "[[1, 2.5], [-3, 4e1]]")).value("x").to_doubles() ==
        std::vector<double>{1, 2.5, -3, 40});
  CHECK(Imported(files, with("n:0", "9007199254740993")).value("n").to_ints() == Ints(2, 9007199254740993));
  CHECK(Imported(files, with("n", "3")).inputs() == Strings{"x:0"});
  for (const char* wrong : {"1.5", "[1,2,3]", "[[1],2]", "[1,[2]]", "[1,2] 3", "many", ""}) {
    CHECK_THAT(refusal_of(files, with("n", wrong)), ContainsSubstring("invalid-value"));
  }
}

TEST_CASE("what a queue yields is an input") {
  const std::string types = attr("component_types", "list { type: [DT_FLOAT, DT_INT32] }");
  const Imported imported(
      file(node("queue", "FIFOQueueV2", {}, types + attr("shapes", "list { shape { dim { size: 3 } } shape {} }")) +
           constant("n", "dtype: DT_INT32 int_val: 8") + node("batch", "QueueDequeueManyV2", {"queue", "n"}, types) +
           node("y", "Neg", {"batch"})));
  CHECK(imported.inputs() == Strings{"batch:0"});
  CHECK(cat(imported.model.graph->inputs()[0]->dims()) == "[batch_dim0,3]");
}

TEST_CASE("a broken graph is refused with its node") {
  const auto refusal = [](const std::string& nodes) { return refusal_of(graph(nodes), {.outputs = {"y"}}); };
  CHECK_THAT(refusal(node("y", "Add", {"x", "bias"})), ContainsSubstring("missing-node: y needs the node bias"));
  CHECK_THAT(refusal(node("y", "Add", {"x", "z"}) + node("z", "Neg", {"y"})), ContainsSubstring("cycle: "));
  CHECK_THAT(refusal(node("y", "Neg", {"x"}) + node("y", "Abs", {"x"})), ContainsSubstring("duplicate-node"));
  CHECK_THAT(refusal(node("y", "Add", {"x"})), ContainsSubstring("has 1 inputs, but its op takes 2"));
  CHECK_THAT(refusal(node("y", "Neg", {"z:1"}) + node("z", "Neg", {"x"})), ContainsSubstring("an output of z"));
  CHECK_THAT(refusal(node("y", "Unpack", {"x"}, attr("num", "i: 2000000000"))), ContainsSubstring("too-large"));
  CHECK_THAT(refusal(constant("y", "dtype: DT_FLOAT tensor_shape { dim { size: -3 } }")),
             ContainsSubstring("negative"));
  CHECK_THAT(refusal(constant("y", "dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000 } }")),
             ContainsSubstring("too-large"));
  CHECK_THAT(refusal(node("w", "VariableV2", {}, typed("")) + node("y", "Mul", {"x", "w"})),
             ContainsSubstring("not-frozen"));
}

TEST_CASE("constants are read in each of their spellings") {
  const auto value = [](const char* type, const char* values) {
    return Imported(file(constant("c", cat("dtype: ", type, " tensor_shape { dim { size: 3 } } ", values)))).value("c");
  };
  using Reals = std::vector<double>;
  CHECK(value("DT_FLOAT", "").to_doubles() == Reals{0, 0, 0});
  CHECK(value("DT_FLOAT", "float_val: [1, 2]").to_doubles() == Reals{1, 2, 2});
  CHECK(value("DT_HALF", "half_val: [0x3c00, 0xc000]").to_doubles() == Reals{1, -2, -2});
  CHECK(value("DT_BFLOAT16", "half_val: 0x3fc0").to_doubles() == Reals(3, 1.5));
  CHECK(value("DT_QINT8", "int_val: [-128, 5, 127]").to_ints() == Ints{-128, 5, 127});
  CHECK(value("DT_INT16", R"(tensor_content: "\1\0\377\377\0\1")").to_ints() == Ints{1, -1, 256});
  CHECK(value("DT_STRING", "string_val: ['a', 'b']").strings() == Strings{"a", "b", "b"});
  CHECK(value("DT_STRING", R"(tensor_content: "\1\0\2abc")").strings() == Strings{"a", "", "bc"});
}

TEST_CASE("calls are inlined, with edges that name their outputs") {
  const std::string body =
      inner("u", "Unique", {"a"}) + inner("back", "Cast", {"u:idx:0"}, attr("DstT", "type: DT_FLOAT"));
  const Imported imported(graph(node("y", "PartitionedCall", {"x"},
                                     attr("f", "func { name: 'outer' }") + attr("Tout", "list { type: DT_FLOAT }")) +
                                function("outer", inner("call", "ranks", {"a"}), "call:r:0") +
                                function("ranks", body, "back:y:0")));
  CHECK(imported.ops() == "Unique Cast");
  CHECK(imported.node("y/call/back").input(0) == imported.node("y/call/u").output(1));
}

TEST_CASE("calls past a limit are refused before they are inlined") {
  const auto chain = [](int length, bool doubles) {
    std::string text = node("y", "f0", {"x"}) + function(cat("f", length), "", "a");
    for (int i = 0; i < length; ++i) {
      const std::string callee = cat("f", i + 1);
      text += function(cat("f", i), inner("p", callee, {"a"}) + inner("q", doubles ? callee : "Neg", {"p:r:0"}),
                       doubles ? "q:r:0" : "q:y:0");
    }
    return graph(text);
  };
  CHECK(Imported(chain(60, false)).model.graph->size() == 60);
  CHECK_THAT(refusal_of(chain(100, false)), ContainsSubstring("nest deeper than the limit"));
  CHECK_THAT(refusal_of(chain(40, true)), ContainsSubstring("more nodes than the limit"));
  CHECK_THAT(refusal_of(graph(node("y", "f", {"x"}) + function("f", inner("p", "f", {"a"}), "p:r:0"))),
             ContainsSubstring("recursion: "));
}

TEST_CASE("an If has regions, or only its branch where the condition is constant") {
  const std::string branches = attr("then_branch", "func { name: 'f' }") + attr("else_branch", "func { name: 'g' }") +
                               attr("Tout", "list { type: DT_FLOAT }");
  const Files files =
      graph(node("flag", "Placeholder", {}, typed("", "DT_BOOL")) + node("y", "StatelessIf", {"flag", "x"}, branches) +
            function("f", inner("n", "Neg", {"a"}), "n:y:0") + function("g", inner("n", "Abs", {"a"}), "n:y:0"));
  CHECK(Imported(files).ops() == "Neg Abs If");
  CHECK(Imported(files, {.set = {{"flag", "false"}}}).ops() == "Abs");
}

TEST_CASE("a table needs its initialiser, and must stay as it is") {
  const std::string types = attr("key_dtype", "type: DT_STRING") + attr("value_dtype", "type: DT_FLOAT");
  const std::string words = constant("k", "dtype: DT_STRING string_val: 'a'") + constant("v");
  const auto looked_up = [&](const char* table, const Strings& inputs) {
    return words + node("t", table, {}, types) + node("y", "LookupTableFindV2", inputs);
  };
  const std::string plain = looked_up("HashTableV2", {"t", "k", "x"});
  CHECK(Imported(graph(plain + node("init", "InitializeTableV2", {"t", "k", "v"}))).node("t").inputs().size() == 2);
  CHECK_THAT(refusal_of(graph(plain)), ContainsSubstring("missing-table"));
  CHECK_THAT(refusal_of(graph(looked_up("MutableHashTableV2", {"t", "k", "v", "^put"}) +
                              node("put", "LookupTableInsertV2", {"t", "k", "x"}))),
             ContainsSubstring("changes the table t"));
}

TEST_CASE("an op that changes a variable in an unknown way is not dropped") {
  const Files files =
      graph(node("w", "VarHandleOp", {}, typed("")) + node("step", "ResourceApplyGradientDescent", {"w", "x", "x"}) +
            node("y", "ReadVariableOp", {"w", "^step"}, attr("dtype", "type: DT_FLOAT")));
  CHECK_THAT(refusal_of(files, {.outputs = {"y"}}), ContainsSubstring("unsupported-state: The node step"));
}

TEST_CASE("inspection gives problems in place of a refusal") {
  const Inspection inspection = inspect_model(graph(node("top", "TopKV2", {"x", "k"})), {});
  CHECK(inspection.tensors == Strings{"x:0", "top:0", "top:1"});
  CHECK(inspection.outputs.size() == 2);
  CHECK(inspection.problems.at(0).code == "missing-node");
}

}  // namespace
}  // namespace pb2onnx::testing
