// Every TensorFlow op that we convert. docs/ops.md is generated from this table.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string_view>
#include <unordered_map>

#include "lower/op_context.h"
#include "support/hash_index.h"

namespace pb2onnx::lower {

using Translator = Outputs (*)(OpContext& op);

struct OpEntry {
  Translator translate = nullptr;
  // Used instead where an input or output is complex.
  Translator translate_complex = nullptr;
  // Else `translate` runs once on the real and once on the imaginary parts, if the op allows that.
  bool works_on_each_part = false;
  std::string_view family;
  std::string_view limits;  // for people: what is refused, or inexact
};

class Table {
 public:
  void add(std::string_view op, Translator translate, std::string_view limits = {});
  void add(std::initializer_list<std::string_view> ops, Translator translate, std::string_view limits = {});
  void add_complex(std::initializer_list<std::string_view> ops, Translator translate, std::string_view limits = {});
  void allow_each_part(std::initializer_list<std::string_view> ops);
  // Ops that core/read resolves, so that no translator meets them.
  void add_imported(std::initializer_list<std::string_view> ops, std::string_view limits = {});
  // Ops that standard ONNX cannot express, with the reason for the refusal: "ONNX cannot decode a JPEG".
  void add_impossible(std::initializer_list<std::string_view> ops, std::string_view reason);

  const OpEntry* find(std::string_view op) const;
  std::string_view why_impossible(std::string_view op) const;
  std::map<std::string_view, OpEntry> entries() const { return {entries_.begin(), entries_.end()}; }

 private:
  friend const Table& translators();
  OpEntry& entry(std::string_view op);

  std::string_view family_;
  std::unordered_map<std::string_view, OpEntry, OpHash> entries_;
  std::map<std::string_view, std::string_view> impossible_;
};

const Table& translators();

}  // namespace pb2onnx::lower
