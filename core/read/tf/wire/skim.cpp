#include "read/tf/wire/skim.h"

#include <algorithm>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/wire/wire.h"
#include "support/strings.h"

namespace pb2onnx::tf {
namespace {

// Below this a read of the host's file costs more than holding the bytes.
constexpr uint64_t kLargeField = uint64_t{16} << 10;
constexpr uint64_t kRoomAtFirst = uint64_t{8} << 20;
constexpr uint32_t kExtentField = 1000;

class Skimmer {
 public:
  explicit Skimmer(const ByteSource& source) : cursor_(source) {}

  std::string run(const MessageSchema& schema) {
    // Room that is never touched costs nothing, and growing would copy.
    out_.reserve(static_cast<size_t>(std::min(cursor_.size(), kRoomAtFirst)));
    copy_message(schema, cursor_.size(), 0);
    return std::move(out_);
  }

 private:
  void copy_message(const MessageSchema& schema, uint64_t end, int depth) {
    if (depth > kMaxNesting)
      refuse("too-large", cat("The file's messages nest deeper than the limit of ", kMaxNesting, "."));
    int64_t parts = 0;
    while (cursor_.position() < end) {
      const WireField field = read_field(cursor_);
      if (field.type != WireType::sized) {
        put_field(out_, field);
        make_room(0);
        continue;
      }
      if (field.value > cursor_.remaining()) throw Malformed(depth == 0);
      if (++parts > kMaxNodes + 2 && &schema != tensor_) {
        refuse("too-large", cat("The graph has more nodes than the limit of ", kMaxNodes, "."));
      }
      if (field.value < kLargeField) {
        copy_field(field);
      } else {
        copy_large_field(schema, field, depth);
      }
    }
    if (cursor_.position() != end) throw Malformed();
  }

  void copy_large_field(const MessageSchema& schema, const WireField& field, int depth) {
    const FieldSchema* known = schema.field(field.number);
    if (!known || known->kind == FieldKind::ignored) {
      cursor_.skip(field.value);
    } else if (known->kind == FieldKind::message) {
      const size_t opened = open_field(out_, field.number);
      copy_message(known->message(), cursor_.position() + field.value, depth + 1);
      close_field(out_, opened);
    } else if (&schema == tensor_ && lies_as_in_memory(*known)) {
      leave_in_file(field);
    } else {
      copy_field(field);
    }
  }

  static bool lies_as_in_memory(const FieldSchema& field) {
    return field.name == "tensor_content" || field.kind == FieldKind::float32 || field.kind == FieldKind::float64;
  }

  void leave_in_file(const WireField& field) {
    const size_t opened = open_field(out_, kExtentField);
    put_field(out_, {1, WireType::varint, field.number});
    put_field(out_, {2, WireType::varint, cursor_.position()});
    put_field(out_, {3, WireType::varint, field.value});
    close_field(out_, opened);
    cursor_.skip(field.value);
  }

  void copy_field(const WireField& field) {
    make_room(field.value);
    put_field(out_, field);
    cursor_.append_to(out_, field.value);
  }

  void make_room(uint64_t bytes) const {
    if (out_.size() + bytes <= kMaxHeldBytes) return;
    refuse("too-large",
           cat("Without its weights the graph is larger than the limit of ", kMaxHeldBytes >> 20, " MiB."));
  }

  Cursor cursor_;
  std::string out_;
  const MessageSchema* tensor_ = &message_schema("TensorProto");
};

}  // namespace

std::string skim(const ByteSource& source, const MessageSchema& schema) { return Skimmer(source).run(schema); }

}  // namespace pb2onnx::tf
