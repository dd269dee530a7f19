#include "lower/table.h"

namespace pb2onnx::lower {

#define FAMILY(name, title) void add_##name(Table& table);
#include "lower/families.inc"
#undef FAMILY

OpEntry& Table::entry(std::string_view op) {
  return entries_.try_emplace(op, OpEntry{.family = family_}).first->second;
}

void Table::add(std::string_view op, Translator translate, std::string_view limits) {
  OpEntry& added = entry(op);
  added.translate = translate;
  added.family = family_;
  added.limits = limits;
}

void Table::add(std::initializer_list<std::string_view> ops, Translator translate, std::string_view limits) {
  for (const std::string_view op : ops) add(op, translate, limits);
}

void Table::add_complex(std::initializer_list<std::string_view> ops, Translator translate, std::string_view limits) {
  for (const std::string_view op : ops) {
    entry(op).translate_complex = translate;
    if (entry(op).limits.empty()) entry(op).limits = limits;
  }
}

void Table::allow_each_part(std::initializer_list<std::string_view> ops) {
  for (const std::string_view op : ops) entry(op).works_on_each_part = true;
}

void Table::add_imported(std::initializer_list<std::string_view> ops, std::string_view limits) {
  for (const std::string_view op : ops) entry(op).limits = limits;
}

void Table::add_impossible(std::initializer_list<std::string_view> ops, std::string_view reason) {
  for (const std::string_view op : ops) impossible_[op] = reason;
}

const OpEntry* Table::find(std::string_view op) const {
  const auto found = entries_.find(op);
  return found == entries_.end() ? nullptr : &found->second;
}

std::string_view Table::why_impossible(std::string_view op) const {
  const auto found = impossible_.find(op);
  return found == impossible_.end() ? std::string_view() : found->second;
}

const Table& translators() {
  static const Table table = [] {
    Table all;
#define FAMILY(name, title) \
  all.family_ = title;      \
  add_##name(all);
#include "lower/families.inc"
#undef FAMILY
    return all;
  }();
  return table;
}

}  // namespace pb2onnx::lower
