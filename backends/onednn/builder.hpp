#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "chain.hpp"
#include "loops.hpp"

namespace dagcut::onednn {

/// A tensor that may still be waiting for its step, so that what follows can join that step.
/// Each use of a waiting term computes it again: settle one that is used twice.
struct Term {
  Term() = default;
  Term(View settled) : view(std::move(settled)) {}
  /// `chain` may see the result in fewer axes than `view`, whose axis `channel` has the
  /// output features of a convolution or a matrix product.
  Term(View view, Chain chain, std::optional<Int> channel = {})
      : view(std::move(view)), chain(std::move(chain)), channel(channel) {}

  View view;
  /// Empty once it is settled.
  Chain chain;
  std::optional<Int> channel;
};

/// Throws Error unless the shapes broadcast as in NumPy.
[[nodiscard]] Dims broadcast(const Dims& a, const Dims& b);

/// See special_values.hpp.
enum class Care : std::uint8_t { fast, special_values };

/// Tensor arithmetic that writes a Program. It chooses layouts and element types, copies only where
/// a view will not do, and takes care of empty tensors.
class Builder {
 public:
  /// Convolutions and matrix products read and write `precision`. The rest follow their inputs.
  Builder(Program& program, Element precision, Care care) noexcept
      : program_(&program), precision_(precision), care_(care) {}

  /// Whether a function of `x` that oneDNN gets wrong for NaN must be computed another way.
  /// If not, `took_risks` is true from now on.
  [[nodiscard]] bool must_keep_nan(const Term& x) noexcept;
  [[nodiscard]] bool took_risks() const noexcept { return took_risks_; }

  [[nodiscard]] Program& program() const noexcept { return *program_; }
  [[nodiscard]] Element precision() const noexcept { return precision_; }
  [[nodiscard]] bool is_constant(const View& x) const noexcept {
    return program_->is_constant(x.buffer);
  }

  [[nodiscard]] View constant(const Dims& dims, std::vector<float> elements);
  [[nodiscard]] View filled(const Dims& dims, float value);
  [[nodiscard]] View scalar(float value) { return filled({}, value); }

  [[nodiscard]] View settle(Term x);
  /// One operation by itself.
  [[nodiscard]] View compute(Op op);

  /// Each conversion is made once, however often it is asked for.
  [[nodiscard]] View convert(const View& x, Element element, const Dims& strides);
  [[nodiscard]] View convert(const View& x, Element element) {
    return convert(x, element, x.strides);
  }
  /// Throws Error if the number of elements differs.
  [[nodiscard]] View reshape(const View& x, const Dims& dims);

  [[nodiscard]] Term unary(Kind kind, Term x, Settings settings = {});
  /// Add, Subtract, Multiply or Divide.
  [[nodiscard]] Term binary(Kind kind, Term a, Term b);
  /// In float32, by a plain loop. The inputs broadcast.
  [[nodiscard]] View loop(const RowFunction& function, std::vector<View> inputs);

 private:
  /// Whether `x` is waiting on a product whose second factor is worth repacking.
  [[nodiscard]] bool has_weights(const Term& x) const;
  [[nodiscard]] View combine(Kind kind, const View& a, const View& b);
  [[nodiscard]] bool fold(Kind kind, Term& x, const View& operand);
  [[nodiscard]] bool append(Kind kind, Term& x, const View& operand);

  Program* program_;
  Element precision_;
  Care care_;
  bool took_risks_ = false;
  std::map<std::tuple<BufferId, Element, Dims, Dims>, BufferId> conversions_;
};

}  // namespace dagcut::onednn
