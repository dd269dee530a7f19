// Text that is accepted must give well-formed binary.
#include "fuzzing.h"
#include "read/tf/wire/skim.h"
#include "read/tf/wire/text_format.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pb2onnx;
  const InputFile file = fuzzing::file_of(data, size);
  for (const char* name : {"GraphDef", "SavedModel"}) {
    const tf::MessageSchema& schema = tf::message_schema(name);
    std::string binary;
    if (fuzzing::accepts([&] { binary = tf::text_to_binary(file, schema); })) tf::skim(*memory_source(binary), schema);
  }
  return 0;
}
