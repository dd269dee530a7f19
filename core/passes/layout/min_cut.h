// Makes many yes-or-no choices at once, at the least total price, by Dinic's maximum flow.
#pragma once

#include <cstdint>
#include <vector>

namespace pb2onnx::passes::layout {

class MinCut {
 public:
  using Choice = int32_t;
  // Two choices that are made already.
  static constexpr Choice kYes = 0;
  static constexpr Choice kNo = 1;
  static constexpr int32_t kForbidden = 1 << 30;

  explicit MinCut(size_t expected_prices = 0) { edges_.reserve(2 * expected_prices); }

  Choice add_choice();
  // The price is paid where `yes` is chosen and `no` is not.
  void add_price(Choice yes, Choice no, int32_t price);
  // Of the cheapest answers, the one that says yes to as many of `favoured`, and as few others, as it can.
  std::vector<bool> solve(const std::vector<Choice>& favoured);

 private:
  struct Edge {
    Choice to;
    int32_t room;
    int32_t next;
  };
  static constexpr int32_t kNone = -1;

  std::vector<int32_t> distances(std::vector<Choice> from, bool backwards) const;
  void saturate_shortest_paths(const std::vector<int32_t>& distance);

  std::vector<int32_t> first_edge_{kNone, kNone};
  std::vector<Edge> edges_;  // each beside its reverse
};

}  // namespace pb2onnx::passes::layout
