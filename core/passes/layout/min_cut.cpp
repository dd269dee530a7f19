#include "passes/layout/min_cut.h"

#include <algorithm>

namespace pb2onnx::passes::layout {

MinCut::Choice MinCut::add_choice() {
  first_edge_.push_back(kNone);
  return static_cast<Choice>(first_edge_.size() - 1);
}

void MinCut::add_price(Choice yes, Choice no, int32_t price) {
  if (price == 0 || yes == no) return;
  const auto link = [&](Choice from, Choice to, int32_t room) {
    edges_.push_back({to, room, first_edge_[from]});
    first_edge_[from] = static_cast<int32_t>(edges_.size() - 1);
  };
  link(yes, no, price);
  link(no, yes, 0);
}

std::vector<int32_t> MinCut::distances(std::vector<Choice> from, bool backwards) const {
  std::vector<int32_t> distance(first_edge_.size(), kNone);
  for (const Choice choice : from) distance[choice] = 0;
  for (size_t i = 0; i < from.size(); ++i) {
    for (int32_t edge = first_edge_[from[i]]; edge != kNone; edge = edges_[edge].next) {
      const Choice to = edges_[edge].to;
      if (distance[to] != kNone || edges_[backwards ? edge ^ 1 : edge].room == 0) continue;
      distance[to] = distance[from[i]] + 1;
      from.push_back(to);
    }
  }
  return distance;
}

void MinCut::saturate_shortest_paths(const std::vector<int32_t>& distance) {
  std::vector<int32_t> untried = first_edge_;
  std::vector<int32_t> path;
  while (untried[kYes] != kNone) {
    const Choice at = path.empty() ? kYes : edges_[path.back()].to;
    const int32_t edge = untried[at];
    if (at == kNo) {
      int32_t flow = kForbidden;
      for (const int32_t step : path) flow = std::min(flow, edges_[step].room);
      for (const int32_t step : path) {
        edges_[step].room -= flow;
        edges_[step ^ 1].room += flow;
      }
      path.clear();
    } else if (edge == kNone) {
      untried[edges_[path.back() ^ 1].to] = edges_[path.back()].next;
      path.pop_back();
    } else if (edges_[edge].room > 0 && distance[edges_[edge].to] == distance[at] - 1) {
      path.push_back(edge);
    } else {
      untried[at] = edges_[edge].next;
    }
  }
}

std::vector<bool> MinCut::solve(const std::vector<Choice>& favoured) {
  std::vector<int32_t> to_no = distances({kNo}, true);
  while (to_no[kYes] != kNone) {
    saturate_shortest_paths(to_no);
    to_no = distances({kNo}, true);
  }
  // Any set that no edge with room leaves is a cheapest answer.
  std::vector<Choice> seeds{kYes};
  for (const Choice choice : favoured) {
    if (to_no[choice] == kNone) seeds.push_back(choice);
  }
  std::vector<bool> answers;
  for (const int32_t distance : distances(seeds, false)) answers.push_back(distance != kNone);
  return answers;
}

}  // namespace pb2onnx::passes::layout
