// A native command line, for development and benchmarks. It has the main flags of the npm package's, and no archives.
#include <getopt.h>

#include <array>
#include <charconv>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "convert.h"
#include "files.h"
#include "json.h"

namespace pb2onnx {
namespace {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Command {
  std::string source;
  std::string output = "model.onnx";
  std::string report;
  bool verbose = false;
  bool inspects = false;
  Options options;
};

// Splits at the commas outside brackets.
std::vector<std::string> split(std::string_view text) {
  std::vector<std::string> items;
  if (!text.empty()) items.emplace_back();
  bool in_brackets = false;
  for (const char letter : text) {
    if (letter == '[' || letter == ']') in_brackets = letter == '[';
    if (letter == ',' && !in_brackets) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  return items;
}

int integer(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw UsageError("\"" + std::string(text) + "\" is not a whole number.");
  }
  return value;
}

std::pair<std::string, std::string> split_pair(const std::string& text, char separator) {
  const size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

InputChoice input_choice(const std::string& text) {
  const size_t open = text.rfind('[');
  if (open == std::string::npos || !text.ends_with(']')) return {text};
  std::vector<int64_t> shape;
  for (const std::string& size : split(text.substr(open + 1, text.size() - open - 2))) shape.push_back(integer(size));
  return {text.substr(0, open), shape};
}

using Value = const std::string&;

struct Flag {
  const char* name;
  void (*apply)(Command&, Value);
  int argument = required_argument;
};

void set_source(Command& command, Value path) { command.source = path; }

template <std::vector<std::string> Options::* kField>
void set_list(Command& command, Value list) {
  command.options.*kField = split(list);
}

template <bool Options::* kField>
void switch_on(Command& command, Value /*none*/) {
  command.options.*kField = true;
}

void add_inputs(Command& command, Value list) {
  for (const std::string& item : split(list)) command.options.inputs.push_back(input_choice(item));
}

void add_custom_ops(Command& command, Value list) {
  for (const std::string& item : split(list)) command.options.custom_ops.insert(split_pair(item, ':'));
}

void add_extra_opsets(Command& command, Value list) {
  for (const std::string& item : split(list)) {
    const auto [domain, version] = split_pair(item, ':');
    command.options.extra_opsets[domain] = integer(version);
  }
}

constexpr auto kFlags = std::to_array<Flag>({
    {"graphdef", set_source},
    {"input", set_source},
    {"saved-model", set_source},
    {"checkpoint", set_source},
    {"output", [](Command& command, Value path) { command.output = path; }},
    {"report", [](Command& command, Value path) { command.report = path; }},
    {"model", [](Command& command, Value path) { command.options.model = path; }},
    {"opset", [](Command& command, Value number) { command.options.opset = integer(number); }},
    {"tag", [](Command& command, Value list) { command.options.tags = split(list); }},
    {"signature_def", [](Command& command, Value name) { command.options.signature = name; }},
    {"set", [](Command& command, Value pair) { command.options.set.insert(split_pair(pair, '=')); }},
    {"state-inputs", [](Command& command, Value how) { command.options.require_state_inputs = how == "required"; }},
    {"inputs", add_inputs},
    {"custom-ops", add_custom_ops},
    {"extra_opset", add_extra_opsets},
    {"outputs", set_list<&Options::outputs>},
    {"rename-inputs", set_list<&Options::rename_inputs>},
    {"rename-outputs", set_list<&Options::rename_outputs>},
    {"inputs-as-nchw", set_list<&Options::inputs_as_nchw>},
    {"outputs-as-nchw", set_list<&Options::outputs_as_nchw>},
    {"use_default", set_list<&Options::use_default>},
    {"ignore_default", set_list<&Options::ignore_default>},
    {"skip-rewrites", set_list<&Options::skip_rewrites>},
    {"use-graph-names", switch_on<&Options::use_graph_names>, no_argument},
    {"continue_on_error", switch_on<&Options::continue_on_error>, no_argument},
    {"large_model", switch_on<&Options::large_model>, no_argument},
});

Command parse_command(int argc, char** argv) {
  std::array<option, kFlags.size() + 1> long_options{};
  for (size_t i = 0; i < kFlags.size(); ++i) long_options[i] = {kFlags[i].name, kFlags[i].argument, nullptr, 0};

  Command command;
  int index = 0;
  for (int letter = 0; (letter = getopt_long(argc, argv, "v", long_options.data(), &index)) != -1;) {
    if (letter == '?') throw UsageError("docs/command-line.md lists the flags.");
    if (letter == 'v') {
      command.verbose = true;
    } else {
      kFlags[index].apply(command, optarg != nullptr ? optarg : "");
    }
  }
  command.inspects = optind < argc && std::string_view(argv[optind]) == "inspect";
  if (command.inspects) ++optind;
  if (optind < argc && command.source.empty()) command.source = argv[optind++];
  if (optind < argc || command.source.empty()) {
    throw UsageError("Usage: pb2onnx-native [inspect] MODEL [--output FILE] [--report FILE] [-v] [FLAGS]");
  }
  command.options.log = command.verbose || !command.report.empty();
  command.options.external_data_name = std::filesystem::path(command.output).filename().string() + ".data";
  return command;
}

// Names come from the model, and must not drive the terminal.
void print_line(std::string text) {
  for (char& letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = '?';
  }
  std::cerr << text + '\n';
}

void print_log(const Log& log, bool verbose) {
  for (const LogEntry& entry : log.entries()) {
    if (entry.kind == LogEntry::Kind::warning) {
      print_line("warning: " + entry.message);
    } else if (verbose) {
      const char* state = entry.kind == LogEntry::Kind::declined ? " declined: " : ": ";
      print_line(std::string(entry.topic.rule) + state + entry.message);
    }
  }
}

void run(const Command& command) {
  const std::vector<InputFile> files = model_files(command.source);
  if (command.inspects) {
    std::cout << inspection_to_json(inspect(files, command.options)) << '\n';
    return;
  }
  FileHost host(command.output);
  const Report report = convert(files, command.options, host);
  if (!command.report.empty()) host.create(command.report).write_text(report_to_json(report));
  host.commit();
  print_log(report.log, command.verbose);
}

}  // namespace
}  // namespace pb2onnx

int main(int argc, char** argv) try {
  pb2onnx::run(pb2onnx::parse_command(argc, argv));
  return 0;
} catch (const pb2onnx::UsageError& error) {
  pb2onnx::print_line(error.what());
  return 2;
} catch (const pb2onnx::Refusal& refusal) {
  for (const pb2onnx::Problem& problem : refusal.problems()) {
    pb2onnx::print_line("error [" + problem.code + "]: " + problem.message + " " + problem.hint);
  }
  return 1;
}
