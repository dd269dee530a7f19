#include "read/belongings.h"

#include <algorithm>

#include "read/fixtures.h"
#include "read/paths.h"
#include "read/tf/wire/wire.h"

namespace pb2onnx::testing {
namespace {

Files checkpoint(const std::string& prefix, bool has_graph = true) {
  Files files = folder("switches");
  for (InputFile& part : files) part.path = prefix + part.path.substr(part.path.find('.'));
  return has_graph ? files : with(files, prefix + ".meta", std::nullopt);
}

Files listing(const Files& files, const std::string& latest) {
  return with(files, "checkpoint", cat("model_checkpoint_path: \"", latest, "\"\n"));
}

Taken taken(const Files& files, const std::string& model = "") {
  return Imported(files, {.model = model, .outputs = {"y"}}).report.taken;
}

// As a host that lists no folder would.
Strings gathered(const Files& served, const std::string& given) {
  Files files;
  const auto fetch = [&](const std::string& path) {
    const InputFile* found = file_at(files, path) ? nullptr : file_at(served, path);
    if (found) files.push_back(*found);
    return found != nullptr;
  };
  fetch(given);
  while (true) {
    const Wanted wanted = wanted_for(files, {.model = given});
    if (std::ranges::count_if(wanted.required, fetch) == 0 && std::ranges::none_of(wanted.optional, fetch))
      return wanted.files;
  }
}

Strings paths_of(const FoundModel& model) {
  Strings paths;
  for (const FoundFile& part : model.files) paths.push_back(part.path);
  return paths;
}

TEST_CASE("a folder stands for its latest checkpoint") {
  const Files steps = together(checkpoint("m-0"), together(checkpoint("m-900", false), checkpoint("m-1000", false)));
  CHECK(taken(steps).files == Strings{"m-0.meta", "m-1000.index", "m-1000.data-00000-of-00001"});
  CHECK(taken(steps).step == "1000");
  CHECK(taken(listing(steps, "/elsewhere/m-900")).step == "900");
  CHECK(taken(listing(steps, R"(C:\\runs\\m-900)")).step == "900");
  CHECK(taken(listing(steps, "m-2000")).step == "1000");
  CHECK(taken(listing(steps, "m-1000"), "m-0.meta").step == "0");
  CHECK(taken(listing(together(checkpoint("m-5"), checkpoint("m-7")), "m-5")).step == "5");
  CHECK(taken(listing(together(checkpoint("best"), checkpoint("l\xc3\xa4st")), R"(l\303\244st)")).files.front() ==
        "l\xc3\xa4st.meta");
  const Files two_runs = together(checkpoint("a-1"), together(checkpoint("b-1"), checkpoint("b-2", false)));
  CHECK(taken(listing(two_runs, "b-2"), "b-1.meta").step == "1");
  CHECK(taken(listing(with(two_runs, "a-1.index", std::nullopt), "b-2"), "b-1").step == "1");
}

TEST_CASE("the weights that are read are those that are reported") {
  const std::string data = "m-9.data-00000-of-00001";
  const Files steps = with(together(checkpoint("m-0"), checkpoint("m-9", false)), data, "cut");
  CHECK_THAT(refusal_of(steps, {.outputs = {"y"}}), ContainsSubstring(data));
}

TEST_CASE("a SavedModel's version and files are reported") {
  const Imported newest(together(together(folder("state", "m/9/"), folder("sharded", "m/10/")), file("a", "m/README")));
  CHECK(newest.report.taken.version == "10");
  CHECK(newest.report.taken.files == Strings{"m/10/saved_model.pb", "m/10/variables/variables.index",
                                             "m/10/variables/variables.data-00000-of-00002",
                                             "m/10/variables/variables.data-00001-of-00002", "m/10/assets/words.txt"});
}

TEST_CASE("a model is gathered from its main file, with no listing") {
  const Files hub = together(folder("sharded", "m/"), file("\x08\x03", "m/tfhub_module.pb"));
  for (const char* given : {"m", "m/saved_model.pb", "m/tfhub_module.pb"}) CHECK(gathered(hub, given).size() == 5);
  CHECK(gathered(with(hub, "m/saved_model (1).pb", fixture_bytes("sharded/saved_model.pb")), "m/saved_model (1).pb")
            .size() == 5);
  const Files steps = listing(together(checkpoint("m-0"), checkpoint("m-9", false)), "m-9");
  CHECK(gathered(steps, "m-0") == Strings{"m-0.meta", "m-0.index", "m-0.data-00000-of-00001"});
  CHECK(gathered(with(steps, "m-0.index", std::nullopt), "m-0.meta") ==
        Strings{"m-0.meta", "m-9.index", "m-9.data-00000-of-00001", "checkpoint"});
  CHECK(gathered(steps, "none").empty());
}

TEST_CASE("dropped files are sorted into models") {
  const std::string graph = fixture_bytes("frozen.pb");
  Files drop = together(folder("state", "zoo/saved/"), together(checkpoint("m-1"), checkpoint("m-2")));
  for (const char* path : {"zoo/frozen.pb", "a.pb"}) drop = with(drop, path, graph);
  drop = with(with(drop, "README.md", "# Models"), "more.tar.gz", "\x1f\x8b\x08");
  const FoundModels found = find_models(drop);
  Strings mains;
  for (const FoundModel& model : found.models) mains.push_back(model.files.front().path);
  std::ranges::sort(mains);
  CHECK(mains == Strings{"a.pb", "m-2.meta", "more.tar.gz", "zoo/frozen.pb"});
  REQUIRE(found.others.size() == 1);
  CHECK(found.others.front().files.size() == 3);
  CHECK(find_models(file("# Models", "README.md")).models.front().format.empty());
}

TEST_CASE("weights find their graph, whichever comes first") {
  const Files graph = file(fixture_bytes("state/saved_model.pb"), "m/saved_model.pb");
  const Files weights = folder("state/variables");
  CHECK(find_models(graph).models.front().lacks == Strings{"m/variables/variables.index"});
  CHECK(find_models(weights).models.empty());
  CHECK(find_models(weights).weights.size() == 2);
  CHECK(find_models(file("\xff\x01", "group1-shard1of1.bin")).weights.size() == 1);
  for (const Files& drop : {together(graph, weights), together(weights, graph)}) {
    const FoundModels found = find_models(drop);
    CHECK(paths_of(found.models.front()) ==
          Strings{"m/saved_model.pb", "m/variables.index", "m/variables.data-00000-of-00001"});
    CHECK(found.models.front().lacks.empty());
    CHECK(found.weights.empty());
  }
  const FoundModel mended = find_models(together(folder("state", "m/"), weights)).models.front();
  CHECK((mended.files.size() == 3 && mended.files[1].index >= 3 && mended.files[2].index >= 3));
}

TEST_CASE("a vocabulary that TensorFlow refuses is refused") {
  const auto refusal = [](const char* words) { return refusal_of(with(folder("sharded"), "assets/words.txt", words)); };
  CHECK_THAT(refusal(""), ContainsSubstring("words.txt is empty"));
  CHECK_THAT(refusal("a\nb\na\n"), ContainsSubstring("\"a\" twice, in lines 1 and 3"));
}

TEST_CASE("without a saver, a partitioned variable is restored by its slices") {
  const Files saved = folder("partitioned");
  const std::string meta = fixture_bytes("partitioned/model-3.meta");
  std::string saverless;
  for (tf::SizedFields fields(meta); fields.next();) {
    if (fields.number() == 3) continue;
    tf::put_field(saverless, {fields.number(), tf::WireType::sized, fields.bytes().size()});
    std::string bytes(fields.bytes());
    // The saver had called the whole variable "w". An unknown field keeps the length.
    constexpr std::string_view kWholeName = "\n\6kernel";
    for (size_t at = bytes.find(kWholeName); fields.number() == 4 && at != std::string::npos;
         at = bytes.find(kWholeName))
      bytes.replace(at, kWholeName.size(), "\n\1w*\3...");
    saverless += bytes;
  }
  const auto constants = [](const Files& files) {
    const Imported imported(files, {.outputs = {"kernel"}});
    Strings values;
    for (const Node* node : imported.model.graph->all_nodes()) {
      if (node->op == "Const") values.push_back(node->attributes.get<Tensor>("value").bytes());
    }
    return values;
  };
  REQUIRE(saverless.size() < meta.size());
  CHECK(constants(with(saved, "model-3.meta", saverless)) == constants(saved));
}

}  // namespace
}  // namespace pb2onnx::testing
