// A whole conversion. Most mutations edit the parsed graph, since few edits of its bytes leave one.
#include <algorithm>
#include <cstring>
#include <random>

#include "convert.h"
#include "fuzzing.h"
#include "read/tf/wire/decode.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);  // NOLINT(readability-identifier-naming)

namespace pb2onnx {
namespace {

using Random = std::minstd_rand;

template <typename Items>
auto& any_of(Items& items, Random& random) {
  return items[static_cast<int>(random() % std::size(items))];
}

int64_t awkward_number(Random& random) {
  static constexpr int64_t kNumbers[] = {0,  1,  -1,      2,         -2,        3,         4,        5,
                                         -7, 64, 1 << 20, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  return any_of(kNumbers, random);
}

void mutate_shape(tf::proto::TensorShape& shape, Random& random) {
  if (shape.dim_size() == 0 || random() % 4 == 0) {
    shape.add_dim()->set_size(1);
  } else if (random() % 4 == 0) {
    shape.mutable_dim()->RemoveLast();
  } else {
    any_of(*shape.mutable_dim(), random).set_size(awkward_number(random));
  }
}

void mutate_tensor(tf::proto::TensorData& tensor, Random& random) {
  const int64_t number = awkward_number(random);
  std::string& content = *tensor.mutable_tensor_content();
  const size_t width = byte_width(tf::decode_dtype(tensor.dtype()));
  if (width > 0 && width <= sizeof number && content.size() >= width && random() % 3 != 0) {
    std::memcpy(&content[random() % (content.size() / width) * width], &number, width);
    return;
  }
  content.clear();
  tensor.clear_int_val();
  tensor.clear_int64_val();
  tensor.add_int_val(static_cast<int32_t>(number));
  tensor.add_int64_val(number);
  if (random() % 2 == 0) mutate_shape(*tensor.mutable_tensor_shape(), random);
}

void mutate_attribute(std::string& bytes, Random& random) {
  tf::proto::AttrEntry entry;
  if (!tf::parse_into(entry, bytes)) return;
  tf::proto::AttrValue& value = *entry.mutable_value();
  if (value.has_tensor()) mutate_tensor(*value.mutable_tensor(), random);
  if (value.has_shape()) mutate_shape(*value.mutable_shape(), random);
  if (value.has_i()) value.set_i(awkward_number(random));
  if (value.has_f()) value.set_f(static_cast<float>(awkward_number(random)));
  if (value.has_b()) value.set_b(!value.b());
  if (value.has_type()) value.set_type(static_cast<int>(random() % 24));
  if (value.list().i_size() > 0) any_of(*value.mutable_list()->mutable_i(), random) = awkward_number(random);
  if (value.list().i_size() > 0 && random() % 4 == 0) value.mutable_list()->mutable_i()->RemoveLast();
  bytes = entry.SerializeAsString();
}

void mutate_nodes(google::protobuf::RepeatedPtrField<tf::proto::NodeDef>& nodes, Random& random) {
  if (nodes.empty()) return;
  tf::proto::NodeDef& node = any_of(nodes, random);
  const tf::proto::NodeDef other = any_of(nodes, random);
  const auto choice = random() % 8;
  if (choice == 0) {
    node.set_op(other.op());
  } else if (choice <= 2 && node.input_size() > 0 && other.input_size() > 0) {
    any_of(*node.mutable_input(), random) = any_of(other.input(), random);
  } else if (node.attr_size() > 0) {
    mutate_attribute(any_of(*node.mutable_attr(), random), random);
  }
}

void mutate_graph(tf::proto::GraphDef& graph, Random& random) {
  if (graph.library().function_size() == 0 || random() % 2 == 0) {
    mutate_nodes(*graph.mutable_node(), random);
    return;
  }
  std::string& bytes = any_of(*graph.mutable_library()->mutable_function(), random);
  tf::proto::FunctionDef function;
  if (!tf::parse_into(function, bytes)) return;
  mutate_nodes(*function.mutable_node_def(), random);
  bytes = function.SerializeAsString();
}

}  // namespace
}  // namespace pb2onnx

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned int seed) {
  using namespace pb2onnx;
  Random random(seed);
  tf::proto::GraphDef graph;
  if (random() % 4 == 0 || !graph.ParseFromArray(data, static_cast<int>(size)) || graph.node_size() == 0) {
    return LLVMFuzzerMutate(data, size, room);
  }
  mutate_graph(graph, random);
  const std::string bytes = graph.SerializeAsString();
  if (bytes.size() > room) return size;
  std::ranges::copy(bytes, data);
  return bytes.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pb2onnx;
  const InputFile file = fuzzing::file_of(data, size);
  Options options;
  options.opset = size % 2 == 0 ? kDefaultOpset : 13;
  fuzzing::DiscardingHost host;
  fuzzing::accepts([&] { convert({&file, 1}, options, host); });
  return 0;
}
