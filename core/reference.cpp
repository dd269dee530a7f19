#include "reference.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ir/tensor/elements.h"
#include "read/read.h"

namespace pb2onnx {
namespace {

using Json = nlohmann::json;

Json plain(const auto& value) { return value; }
Json plain(DType dtype) { return name_of(dtype); }
Json plain(const DeclaredShape& shape) { return shape.sizes ? Json(*shape.sizes) : Json(); }
Json plain(const Tensor& /*tensor*/) { return nullptr; }
// JSON has no infinity.
Json plain(float number) { return std::clamp<double>(number, -1e300, 1e300); }

template <typename Item>
Json plain(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(plain(item));
  return list;
}

class ReferenceWriter {
 public:
  Json graph(const Graph& source) {
    Json nodes = Json::array();
    for (const Node* node = source.first(); node; node = node->next()) nodes.push_back(describe(*node));
    return {{"inputs", ids(source.inputs())}, {"nodes", std::move(nodes)}, {"outputs", ids(source.outputs())}};
  }

  Json constant(const Tensor& tensor) {
    Json about{{"type", name_of(tensor.dtype())}, {"shape", tensor.shape()}, {"offset", size_}};
    if (tensor.dtype() == DType::string) {
      about["strings"] = tensor.strings();
    } else if (!is_complex(tensor.dtype())) {
      tensors_.push_back(tensor);
      size_ += 4 * tensor.size();
    }
    return about;
  }

  void write_weights(Host& host) const {
    constexpr uint64_t kMostBytes = uint64_t{1} << 30;
    if (size_ > kMostBytes) refuse("too-large", "The model has over 1 GB of weights, which the runtimes cannot hold.");
    ByteSink& sink = host.open(OutputKind::model, "", size_);
    for (const Tensor& tensor : tensors_) write_narrowed(tensor, sink);
  }

 private:
  static Json ids(const Values& values) {
    Json list = Json::array();
    for (const Value* value : values) list.push_back(value ? value->id() : 0);
    return list;
  }

  static void write_narrowed(const Tensor& tensor, ByteSink& sink) {
    constexpr int64_t kPiece = 1 << 18;
    const size_t width = byte_width(tensor.dtype());
    for (int64_t done = 0; done < tensor.size(); done += kPiece) {
      std::vector<double> numbers(static_cast<size_t>(std::min(kPiece, tensor.size() - done)));
      std::vector<std::byte> bytes(numbers.size() * std::max<size_t>(width, 4));
      tensor.recipe().read(done * width, std::span(bytes).first(numbers.size() * width));
      load_elements(tensor.dtype(), bytes.data(), numbers);
      store_elements(numbers, is_floating(tensor.dtype()) ? DType::f32 : DType::i32, bytes.data());
      sink.write(std::span(bytes).first(numbers.size() * 4));
    }
  }

  Json describe(const Node& node) {
    Json about{{"name", node.name}, {"op", node.op}, {"inputs", ids(node.inputs())}, {"outputs", ids(node.outputs())}};
    Json& types = about["types"] = Json::array();
    for (const Value* output : node.outputs()) types.push_back(name_of(output->dtype()));
    Json& attributes = about["attributes"] = Json::object();
    for (const Attributes::Entry& entry : node.attributes) {
      attributes[entry.name] = std::visit([](const auto& value) { return plain(value); }, entry.value.variant());
    }
    if (node.op == "Const") about["value"] = constant(node.attributes.get<Tensor>("value"));
    Json regions = Json::array();
    for (const Graph* region : node.regions()) regions.push_back(graph(*region));
    about["regions"] = std::move(regions);
    return about;
  }

  std::vector<Tensor> tensors_;
  uint64_t size_ = 0;
};

}  // namespace

std::string write_reference(std::span<const InputFile> files, const Options& options, Host& host) {
  Module module;
  Report report{.log = Log(false)};
  const Model model = import_model(module, files, options, report);
  ReferenceWriter writer;
  Json reference{{"graph", writer.graph(*model.graph)}, {"savedValues", Json::array()}};
  for (const Port& port : model.inputs) {
    reference["savedValues"].push_back(port.saved_value ? writer.constant(*port.saved_value) : Json());
  }
  writer.write_weights(host);
  return reference.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pb2onnx
