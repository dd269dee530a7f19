#include "read/tf/wire/text_format.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>

#include "api/problem.h"
#include "read/limits.h"
#include "read/tf/wire/wire.h"
#include "support/strings.h"

namespace pb2onnx::tf {
namespace {

constexpr int kEnd = -1;
constexpr int kNoBreakSpace[] = {0xc2, 0xa0};
constexpr size_t kLongestWord = 512;

// Continues a sentence that starts with the file and the line.
struct Mistake : std::exception {
  explicit Mistake(std::string text) : message(std::move(text)) {}
  std::string message;
};

int digit_value(int c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int letter = c | 0x20;
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + 10 : 99;
}

void append_utf8(std::string& out, uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int followers = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  out += static_cast<char>((0xff80U >> followers) | (code >> (6 * followers)));
  for (int i = followers - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

class Lexer {
 public:
  explicit Lexer(const ByteSource& source) : cursor_(source) {
    if (cursor_.size() >= 3 && cursor_.text(3) != "\xef\xbb\xbf") cursor_.seek(0);
  }

  int64_t line() const { return line_; }

  // The next character that is no space or comment.
  int peek() {
    for (bool in_comment = false;;) {
      const int c = here();
      in_comment = c == '#' || (in_comment && c != '\n' && c != '\r' && c != kEnd);
      if (c == kNoBreakSpace[0] && take_no_break_space()) continue;
      if (!in_comment && c != ' ' && (c < '\t' || c > '\r')) return c;
      cursor_.byte();
      if (c == '\n' || (c == '\r' && here() != '\n')) ++line_;
    }
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    cursor_.byte();
    return true;
  }

  void expect(char wanted) {
    if (!take(wanted)) fail(cat("\"", std::string(1, wanted), "\""));
  }

  [[noreturn]] void fail(std::string_view wanted) {
    const int c = peek();
    if (c == kEnd) throw Malformed(true);
    if (c < ' ') throw Mistake(cat("expected ", wanted, ", and not the control character ", c));
    if (c > '~') throw Mistake(cat("expected ", wanted, ", and not a character beyond ASCII, such as a curly quote"));
    throw Mistake(cat("expected ", wanted));
  }

  // A name or a number, with its sign.
  const std::string& word(std::string_view wanted) {
    word_ = take('-') ? "-" : "";
    peek();
    while (word_.size() < kLongestWord && continues_word(here())) word_ += static_cast<char>(cursor_.byte());
    if (word_.empty() || word_ == "-") fail(wanted);
    return word_;
  }

  bool is_at_string() { return peek() == '"' || peek() == '\''; }

  // Strings that follow each other are one.
  void append_string(std::string& out) {
    if (!is_at_string()) fail("a string");
    while (is_at_string()) {
      const uint8_t quote = cursor_.byte();
      for (uint8_t c = cursor_.byte(); c != quote; c = cursor_.byte()) {
        if (c == '\n') throw Mistake("a string is not closed");
        if (c == '\\') {
          append_escaped(out);
        } else {
          out += static_cast<char>(c);
        }
        check_size(out);
      }
    }
  }

  static void check_size(const std::string& out) {
    if (out.size() <= kMaxHeldBytes) return;
    refuse("too-large", cat("The text graph holds more than the limit of ", kMaxHeldBytes >> 20, " MiB."),
           "Write it as a binary graph, which may be of any size.");
  }

 private:
  int here() { return cursor_.at_end() ? kEnd : cursor_.peek(); }

  // Text that was copied from a web page is indented with these.
  bool take_no_break_space() {
    const uint64_t start = cursor_.position();
    cursor_.byte();
    if (here() == kNoBreakSpace[1]) {
      cursor_.byte();
      return true;
    }
    cursor_.seek(start);
    return false;
  }

  bool continues_word(int c) const {
    if (c == '+' || c == '-') return word_.ends_with('e') || word_.ends_with('E');
    return c != kEnd && (digit_value(c) < 36 || c == '_' || c == '.');
  }

  uint32_t digits(int base, int least, int most) {
    uint32_t value = 0;
    int count = 0;
    for (; count < most && digit_value(cursor_.peek()) < base; ++count)
      value = (value * base) + digit_value(cursor_.byte());
    if (count < least) throw Mistake("a string has a wrong escape");
    return value;
  }

  uint32_t code_point(int length) {
    const uint32_t code = digits(16, length, length);
    if (code > 0x10ffff) throw Mistake("a string has a wrong escape");
    if (code < 0xd800 || code >= 0xdc00) return code;
    const uint32_t low = cursor_.text(2) == "\\u" ? digits(16, 4, 4) : 0;
    if (low < 0xdc00 || low > 0xdfff) throw Mistake("a string has half of a surrogate pair");
    return 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
  }

  void append_escaped(std::string& out) {
    constexpr std::string_view kLetters = "abfnrtv\\?'\"";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\?'\"";
    if (digit_value(cursor_.peek()) < 8) {
      out += static_cast<char>(digits(8, 1, 3));
      return;
    }
    const auto letter = static_cast<char>(cursor_.byte());
    if (letter == 'x' || letter == 'X') {
      out += static_cast<char>(digits(16, 1, 2));
    } else if (letter == 'u' || letter == 'U') {
      append_utf8(out, code_point(letter == 'u' ? 4 : 8));
    } else if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
      out += kMeanings[known];
    } else {
      throw Mistake("a string has a wrong escape");
    }
  }

  Cursor cursor_;
  std::string word_;
  int64_t line_ = 1;
};

uint64_t parse_integer(std::string_view word) {
  std::string_view digits = word.substr(word.starts_with('-') ? 1 : 0);
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error == std::errc() && stop == digits.data() + digits.size()) return word.starts_with('-') ? 0 - value : value;
  if (const auto named = enum_value(word)) return *named;
  throw Mistake(cat(word, " is neither an integer nor a known name"));
}

bool parse_boolean(std::string_view word) {
  if (word == "true" || word == "True" || word == "t" || word == "1") return true;
  if (word == "false" || word == "False" || word == "f" || word == "0") return false;
  throw Mistake(cat(word, " is neither true nor false"));
}

double parse_real(const std::string& word) {
  char* stop = nullptr;
  const double value = std::strtod(word.c_str(), &stop);
  const std::string_view rest = stop;
  if (stop == word.c_str() || !(rest.empty() || rest == "f" || rest == "F"))
    throw Mistake(cat(word, " is not a number"));
  return value;
}

class Parser {
 public:
  explicit Parser(const ByteSource& source) : lexer_(source) {}

  std::string run(const MessageSchema& schema) {
    while (lexer_.peek() != kEnd) parse_field(&schema, 0);
    return std::move(out_);
  }

  int64_t line() const { return lexer_.line(); }

 private:
  // Without a schema the text is checked, and nothing is written.
  void parse_field(const MessageSchema* schema, int depth) {
    const FieldSchema* field = parse_name(schema);
    lexer_.take(':');
    if (!lexer_.take('[')) {
      parse_value(field, depth);
    } else if (!lexer_.take(']')) {
      parse_value(field, depth);
      while (lexer_.take(',')) parse_value(field, depth);
      lexer_.expect(']');
    }
    if (!lexer_.take(',')) lexer_.take(';');
  }

  const FieldSchema* parse_name(const MessageSchema* schema) {
    if (lexer_.take('[')) return parse_type_url(schema);
    const std::string& name = lexer_.word("a field's name");
    if (!schema) return nullptr;
    const FieldSchema* field = schema->field(name);
    if (!field && lexer_.peek() == kEnd) throw Malformed(true);
    if (!field) throw Mistake(cat("a ", schema->name, " has no field named ", name));
    return field->kind == FieldKind::ignored ? nullptr : field;
  }

  // An Any may be spelt out as [host/package.Type] { ... }. The only one that we read describes an asset.
  const FieldSchema* parse_type_url(const MessageSchema* schema) {
    std::string type = lexer_.word("a type's name");
    while (lexer_.take('/')) type = lexer_.word("a type's name");
    lexer_.expect(']');
    if (!schema || schema->name != "Any" || type != "tensorflow.AssetFileDef") return nullptr;
    spelt_out_ = *message_schema("MetaGraphDef").field("asset_file_def");
    spelt_out_.number = schema->field("value")->number;
    return &spelt_out_;
  }

  void parse_value(const FieldSchema* field, int depth) {
    const bool opens_message = lexer_.peek() == '{' || lexer_.peek() == '<';
    if (field ? field->kind == FieldKind::message : opens_message) {
      parse_message(field, depth + 1);
    } else if (field) {
      parse_scalar(*field);
    } else if (lexer_.is_at_string()) {
      std::string ignored;
      lexer_.append_string(ignored);
    } else {
      lexer_.word("a value");
    }
    Lexer::check_size(out_);
  }

  void parse_message(const FieldSchema* field, int depth) {
    if (depth > kMaxNesting) throw Mistake(cat("messages nest deeper than the limit of ", kMaxNesting));
    const bool is_angled = lexer_.take('<');
    if (!is_angled) lexer_.expect('{');
    const size_t opened = field ? open_field(out_, field->number) : 0;
    const MessageSchema* schema = field ? &field->message() : nullptr;
    while (!lexer_.take(is_angled ? '>' : '}')) parse_field(schema, depth);
    if (field) close_field(out_, opened);
  }

  void parse_scalar(const FieldSchema& field) {
    if (field.kind == FieldKind::bytes) {
      const size_t opened = open_field(out_, field.number);
      lexer_.append_string(out_);
      close_field(out_, opened);
      return;
    }
    const std::string& word = lexer_.word("a value");
    if (field.kind == FieldKind::float32) {
      put_field(out_, {field.number, WireType::fixed32, std::bit_cast<uint32_t>(static_cast<float>(parse_real(word)))});
    } else if (field.kind == FieldKind::float64) {
      put_field(out_, {field.number, WireType::fixed64, std::bit_cast<uint64_t>(parse_real(word))});
    } else {
      put_field(out_, {field.number, WireType::varint,
                       field.kind == FieldKind::boolean ? uint64_t{parse_boolean(word)} : parse_integer(word)});
    }
  }

  Lexer lexer_;
  std::string out_;
  FieldSchema spelt_out_{};
};

}  // namespace

std::string text_to_binary(const InputFile& file, const MessageSchema& schema) {
  Parser parser(*file.bytes);
  try {
    return parser.run(schema);
  } catch (const Mistake& mistake) {
    refuse("invalid-text", cat(file.path, ", line ", parser.line(), ": ", mistake.message, "."),
           "Mend that line, or export the graph again.");
  }
}

std::string first_field_name(const ByteSource& source) {
  try {
    Lexer lexer(source);
    const std::string name = lexer.word("a name");
    const int next = lexer.peek();
    return next == ':' || next == '{' || next == '<' || next == '[' ? name : "";
  } catch (const Mistake&) {
    return "";
  } catch (const Malformed&) {
    return "";
  }
}

}  // namespace pb2onnx::tf
