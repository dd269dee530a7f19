// Pairs the weights that layers asked for with those in the file.
#include <algorithm>
#include <map>
#include <utility>

#include "read/keras/store.h"
#include "read/tf/ops/constants.h"

namespace pb2onnx::keras {
namespace {

struct Wanted {
  const Layer* layer;
  const Weight* weight;
  Stored* stored = nullptr;
};
using Wants = std::vector<Wanted>;

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool lies_in(const Layer* layer, const Layer& outer) {
  while (layer && layer != &outer) layer = layer->parent;
  return layer != nullptr;
}

const Layer* failure_in(const Layer& layer) {
  if (layer.failure) return &layer;
  for (const auto& part : layer.parts) {
    if (const Layer* failed = failure_in(*part)) return failed;
  }
  return nullptr;
}

// Keras 2 saves the layers behind add_loss() and add_metric() with the others.
bool serves_only_losses(const Layer& member) { return member.calls == 0 && member.kind != "InputLayer"; }

// A layer that is shared within `scope` is saved once.
void collect(const Layer& layer, const Layer& scope, Wants& wants) {
  if (layer.failure || lies_in(layer.original, scope)) return;
  for (const Weight& weight : layer.weights) wants.push_back({&layer, &weight});
  for (const auto& part : layer.parts) collect(*part, scope, wants);
}

Wants wants_of(const Layer& layer, const Layer& scope) {
  Wants wants;
  collect(layer, scope, wants);
  return wants;
}

std::string_view leaf_of(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.find(':'));
}

// Gives the node this value, in the type that it has already.
void fill_constant(Node& node, const tfjs::Weight& weight) {
  const DType dtype = node.output()->dtype();
  if (weight.stored.dtype() == dtype && !weight.levels) {
    node.attributes.set("value", weight.stored, true);
    return;
  }
  Graph& graph = *node.graph();
  const auto constant = [&](const Tensor& tensor) {
    return tf::add_constant(graph, node.name + "/Const", tensor, &node).output();
  };
  const auto insert = [&](std::string_view op, const Values& inputs, Attributes attributes) {
    Node& added = graph.add_node(op, inputs, std::move(attributes), &node);
    added.name = cat(node.name, "/", op);
    return added.add_output({dtype});
  };
  Value* value = insert("Cast", {constant(weight.stored)},
                        {{"SrcT", weight.stored.dtype()}, {"DstT", dtype}, {"Truncate", false}});
  if (weight.levels) {
    value = insert("Mul", {value, constant(Tensor::scalar(dtype, weight.levels->scale))}, {{"T", dtype}});
    value = insert("AddV2", {value, constant(Tensor::scalar(dtype, weight.levels->min))}, {{"T", dtype}});
  }
  node.op = "Identity";
  node.attributes = {{"T", dtype}};
  node.set_inputs({value});
}

class Binder {
 public:
  Binder(const Layer& model, Store& store, Flaws& flaws) : model_(model), store_(store), flaws_(flaws) {}

  void bind() {
    if (store_.layout == Store::Layout::by_layer) {
      bind_groups();
    } else {
      std::vector<Stored>& all = store_.groups.at(0).weights;
      if (store_.layout == Store::Layout::by_attribute) {
        for (Stored& stored : all) by_path_[stored.name] = &stored;
        bind_attributes(model_, "");
      } else {
        Wants wants = wants_of(model_, model_);
        if (const Wanted* missing = match_names(wants, all)) refuse_missing(*missing);
        take(wants);
      }
      for (const Stored& stored : all) {
        if (!stored.is_used && !failure_in(model_) && !is_for_losses(stored))
          refuse_misfit(cat("no layer takes its weight ", stored.name));
      }
    }
    fill(model_, failure_in(model_));
  }

 private:
  [[noreturn]] void refuse_misfit(const std::string& how) const {
    refuse(
        "mismatched-weights", cat("The weights in ", store_.path, " do not fit the model: ", how, "."),
        "Give the weights that were saved with this model. If it has a class of its own with a built-in layer's name, "
        "write a SavedModel with model.export(\"folder\"), and convert that.");
  }

  [[noreturn]] void refuse_missing(const Wanted& wanted) const {
    refuse_misfit(cat("there is no ", wanted.weight->name, " for the layer ", wanted.layer->name));
  }

  bool is_for_losses(const Stored& stored) const {
    return std::ranges::any_of(model_.parts, [&](const auto& layer) {
      const std::string& folder = store_.layout == Store::Layout::by_name ? layer->name : layer->attribute;
      return serves_only_losses(*layer) && stored.name.starts_with(folder + "/");
    });
  }

  void take(const Wants& wants) {
    for (const Wanted& wanted : wants) {
      wanted.stored->is_used = true;
      bound_[wanted.weight] = wanted.stored;
    }
  }

  // The names of the layers round a weight tell it from its namesakes. Gives the first that has no one match.
  static const Wanted* match_names(Wants& wants, std::vector<Stored>& all) {
    std::multimap<std::string, Stored*> by_step;
    for (Stored& stored : all) {
      stored.is_used = false;
      for (size_t start = 0, end = 0; (end = stored.name.find('/', start)) != std::string::npos; start = end + 1)
        by_step.emplace(cat(stored.name.substr(start, end - start), "/", leaf_of(stored.name)), &stored);
    }
    for (Wanted& wanted : wants) {
      std::vector<Stored*> matches;
      const auto narrow = [&](const std::string& part) {
        const auto lacks = [&](const Stored* stored) { return !contains("/" + stored->name, part); };
        if (!std::ranges::all_of(matches, lacks)) std::erase_if(matches, lacks);
      };
      for (const Layer* owner = wanted.layer; matches.empty() && !owner->is_model(); owner = owner->parent) {
        const auto [first, end] =
            by_step.equal_range(cat(owner->name.substr(owner->name.rfind('/') + 1), "/", wanted.weight->name));
        for (auto match = first; match != end; ++match) {
          const bool is_new = matches.empty() || matches.back() != match->second;
          if (is_new && contains("/" + match->second->name, cat("/", owner->name, "/")))
            matches.push_back(match->second);
        }
      }
      narrow(cat(wanted.weight->holder.substr(0, wanted.weight->holder.find('_')), "/"));
      for (const Layer* owner = wanted.layer; owner->parent; owner = owner->parent) {
        if (owner->attribute.ends_with("ward_layer"))
          narrow(cat("/", owner->attribute.substr(0, owner->attribute.find('_'))));
        narrow(cat("/", owner->name, "/"));
      }
      if (matches.size() != 1 || std::exchange(matches[0]->is_used, true)) return &wanted;
      wanted.stored = matches[0];
    }
    return nullptr;
  }

  // Keras goes by order: all trainable weights, then the rest. Versions differ in what counts as trainable, so names
  // come first, where they pair all weights.
  void bind_group(const Layer& layer, Group& group) {
    Wants wants = wants_of(layer, layer);
    const bool is_whole = wants.size() == group.weights.size();
    if (!is_whole && !failure_in(layer))
      refuse_misfit(cat("the layer ", layer.name, " takes ", wants.size(), ", and there are ", group.weights.size()));
    if (!match_names(wants, group.weights)) return take(wants);
    if (!is_whole) return;
    size_t next = 0;
    for (const bool is_trainable : {true, false}) {
      for (Wanted& wanted : wants) {
        if ((wanted.weight->is_trainable && wanted.layer->is_trainable) != is_trainable) continue;
        wanted.stored = &group.weights[next++];
        const std::string_view leaf = leaf_of(wanted.stored->name);
        if (leaf.starts_with("moving_") && !leaf.starts_with(wanted.weight->name)) refuse_missing(wanted);
      }
    }
    take(wants);
  }

  // A file of weights may come from the same model under other names.
  void bind_groups() {
    std::map<std::string_view, Group*> groups;
    for (const auto& layer : model_.parts) {
      if (serves_only_losses(*layer))
        std::erase_if(store_.groups, [&](const Group& group) { return group.name == layer->name; });
    }
    for (Group& group : store_.groups) groups[group.name] = &group;
    std::vector<const Layer*> layers;
    bool has_same_names = true;
    for (const auto& layer : model_.parts) {
      const bool has_weights = !wants_of(*layer, *layer).empty();
      if (has_weights || (failure_in(*layer) && groups.contains(layer->name))) layers.push_back(layer.get());
      has_same_names = has_same_names && (!has_weights || groups.contains(layer->name));
    }
    if (layers.size() != store_.groups.size()) {
      if (failure_in(model_)) return;
      refuse_misfit(cat("it has ", layers.size(), " layers with weights, and the file has ", store_.groups.size()));
    }
    for (size_t i = 0; i < layers.size(); ++i)
      bind_group(*layers[i], has_same_names ? *groups.at(layers[i]->name) : store_.groups[i]);
  }

  // The groups "stem", "stem_1", ... that hold weights, in the order of their numbers.
  Strings groups_named(const std::string& stem) const {
    std::map<int64_t, std::string> numbered;
    for (auto entry = by_path_.lower_bound(stem); entry != by_path_.end() && entry->first.starts_with(stem); ++entry) {
      const std::string group = entry->first.substr(0, entry->first.find('/', stem.size()));
      const std::string_view rest = std::string_view(group).substr(stem.size());
      if (rest.empty()) numbered[0] = group;
      if (rest.size() > 1 && rest.size() < 9 && rest[0] == '_' &&
          rest.find_first_not_of("0123456789", 1) == std::string::npos)
        numbered[std::stoi(std::string(rest.substr(1)))] = group;
    }
    Strings groups;
    for (const auto& entry : numbered) groups.push_back(entry.second);
    return groups;
  }

  void bind_attributes(const Layer& layer, const std::string& path) {
    if (layer.failure || layer.original) return;
    std::map<std::string_view, int> counts;
    for (const Weight& weight : layer.weights) {
      const std::string vars = cat(path, weight.holder, weight.holder.empty() ? "" : "/", "vars/");
      auto found = by_path_.find(cat(vars, counts[weight.holder]++));
      if (found == by_path_.end()) found = by_path_.find(vars + weight.name);
      if (found == by_path_.end()) refuse_missing({&layer, &weight});
      take({{&layer, &weight, found->second}});
    }
    // Versions differ in which layers they count (2.13 counts those with weights twice), but not in their order.
    std::map<std::string, std::vector<const Layer*>> by_class;
    for (const auto& part : layer.parts) {
      if (wants_of(*part, model_).empty()) continue;
      by_class[part->attribute.starts_with("layers/") ? "layers/" + group_stem(*part) : part->attribute].push_back(
          part.get());
    }
    for (const auto& [stem, parts] : by_class) {
      const Strings groups = layer.is_model() ? groups_named(path + stem) : Strings();
      for (size_t i = 0; i < parts.size(); ++i)
        bind_attributes(*parts[i], cat(groups.size() == parts.size() ? groups[i] : path + parts[i]->attribute, "/"));
    }
  }

  const Stored* stored_for(const Layer& layer, const Weight& weight) const {
    for (const Layer* place = &layer; place; place = place->original) {
      for (const Weight& own : place->weights) {
        if (own.name == weight.name && own.holder == weight.holder && bound_.contains(&own)) return bound_.at(&own);
      }
    }
    return nullptr;
  }

  void check(const Layer& layer, const Weight& weight, const Stored& stored) const {
    const std::string whose = cat("the ", weight.name, " of the layer ", layer.name);
    if (!stored.weight ||
        is_floating(weight.dtype) != (is_floating(stored.weight->stored.dtype()) || stored.weight->levels))
      refuse_misfit(cat(whose, " is not of the type ", weight.dtype));
    const Ints& shape = stored.weight->stored.shape();
    if (!std::ranges::equal(weight.shape, shape,
                            [](int64_t wanted, int64_t size) { return wanted == kUnknown || wanted == size; }))
      refuse_misfit(cat(whose, " has the shape ", shape, ", not ", weight.shape));
  }

  // A weight stays without a value only beside a layer that failed, whose problem it then shares.
  void fill(const Layer& layer, const Layer* failed) {
    for (const Weight& weight : layer.weights) {
      const Stored* stored = stored_for(layer, weight);
      if (!stored && !failed) refuse_missing({&layer, &weight});
      if (stored && !weight.constants.empty()) check(layer, weight, *stored);
      for (Node* constant : weight.constants) {
        if (stored) {
          fill_constant(*constant, *stored->weight);
        } else {
          flaws_.add(*constant, layer.failure.value_or(*failed->failure));
        }
      }
    }
    for (const auto& part : layer.parts) fill(*part, failed);
  }

  const Layer& model_;
  Store& store_;
  Flaws& flaws_;
  std::map<std::string, Stored*> by_path_;
  std::map<const Weight*, const Stored*> bound_;
};

}  // namespace

void bind_weights(const Layer& model, Store& store, Flaws& flaws) { Binder(model, store, flaws).bind(); }

}  // namespace pb2onnx::keras
