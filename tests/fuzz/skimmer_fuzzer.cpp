// Recognition and skimming. What was skimmed once must be skimmed again.
#include "fuzzing.h"
#include "read/recognise.h"
#include "read/tf/wire/skim.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pb2onnx;
  const InputFile file = fuzzing::file_of(data, size);
  recognise(file);
  for (const char* name : {"GraphDef", "MetaGraphDef", "SavedModel"}) {
    const tf::MessageSchema& schema = tf::message_schema(name);
    std::string skimmed;
    if (fuzzing::accepts([&] { skimmed = tf::skim(*file.bytes, schema); })) tf::skim(*memory_source(skimmed), schema);
  }
  return 0;
}
