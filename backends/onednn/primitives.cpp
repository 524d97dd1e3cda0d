#include "primitives.hpp"

#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

namespace dagcut::onednn {
namespace {

using dnnl::algorithm;
using Layout = dnnl::memory::desc;

dnnl::memory::data_type data_type(Element element) {
  return element == Element::bf16 ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
}

dnnl::primitive_attr strict_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

void append_unary(dnnl::post_ops& post, const Op& op) {
  const auto append = [&](algorithm function, float alpha = 0, float beta = 0) {
    post.append_eltwise(function, alpha, beta);
  };
  const auto real = [&](Key key) { return op.setting<float>(key); };
  switch (op.kind) {
    case Kind::Abs:
      return append(algorithm::eltwise_abs);
    case Kind::Clamp:
      return append(algorithm::eltwise_clip_v2, real(Key::min), real(Key::max));
    case Kind::Elu:
      return append(algorithm::eltwise_elu, real(Key::alpha));
    case Kind::Exp:
      return append(algorithm::eltwise_exp);
    case Kind::GELU:
      return append(op.setting<std::string>(Key::mode) == "gelu_tanh"
                        ? algorithm::eltwise_gelu_tanh
                        : algorithm::eltwise_gelu_erf);
    case Kind::HardSigmoid:
      return append(algorithm::eltwise_hardsigmoid, real(Key::alpha), real(Key::beta));
    case Kind::HardSwish:
      return append(algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
    case Kind::LeakyReLU:
      return append(algorithm::eltwise_relu, real(Key::alpha));
    case Kind::Log:
      return append(algorithm::eltwise_log);
    case Kind::Mish:
      return append(algorithm::eltwise_mish);

    case Kind::ReLU:
      return append(algorithm::eltwise_relu);
    case Kind::Round:
      return append(algorithm::eltwise_round);
    case Kind::Sigmoid:
      return append(algorithm::eltwise_logistic);

    case Kind::Sqrt:
      return append(algorithm::eltwise_sqrt);
    case Kind::Square:
      return append(algorithm::eltwise_square);
    case Kind::Tanh:
      return append(algorithm::eltwise_tanh);
    default:
      throw Error("an operation cannot follow a product");
  }
}

algorithm binary_algorithm(Kind kind) {
  switch (kind) {
    case Kind::Add:
      return algorithm::binary_add;
    case Kind::Divide:
      return algorithm::binary_div;

    case Kind::Multiply:
      return algorithm::binary_mul;
    case Kind::Subtract:
      return algorithm::binary_sub;
    default:
      throw Error("an operation cannot follow a product");
  }
}

/// With the groups as an axis of their own, then the outputs, then the inputs.
View weights_for_primitive(const Op& op) {
  View weights = op.inputs[1];
  if (op.kind == Kind::MatMul) return weights;
  Dims dims = weights.dims;
  dims.insert(dims.begin(), op.setting<Int>(Key::groups));
  dims[1] /= dims[0];
  weights = weights.reshaped(dims).value();  // Splitting an axis never needs a copy.
  if (op.kind == Kind::ConvTranspose) {
    std::swap(weights.dims[1], weights.dims[2]);
    std::swap(weights.strides[1], weights.strides[2]);
  }
  return dims[0] > 1 ? weights
                     : weights.reshaped({weights.dims.begin() + 1, weights.dims.end()}).value();
}

dnnl::primitive_desc describe_product(const dnnl::engine& engine, const Op& op,
                                      const dnnl::primitive_attr& attributes) {
  const Layout source = descriptor(op.inputs[0]);
  const Layout weights = any_layout(weights_for_primitive(op).dims, op.inputs[0].element);
  const Layout result = descriptor(op.result);
  const Layout bias = descriptor(op.inputs[2].of_rank(op.kind == Kind::MatMul ? 2 : 1));
  if (op.kind == Kind::MatMul) {
    return dnnl::matmul::primitive_desc(engine, source, weights, bias, result, attributes);
  }

  const Dims& strides = op.setting<Dims>(Key::strides);
  const Dims& before = op.setting<Dims>(Key::pads_begin);
  Dims after = op.setting<Dims>(Key::pads_end);
  Dims gaps = op.setting<Dims>(Key::dilations);
  for (Int& dilation : gaps) --dilation;
  constexpr auto inference = dnnl::prop_kind::forward_inference;
  if (op.kind == Kind::Convolution) {
    return dnnl::convolution_forward::primitive_desc(
        engine, inference, algorithm::convolution_direct, source, weights, bias, result, strides,
        gaps, before, after, attributes);
  }
  std::ranges::transform(after, op.setting<Dims>(Key::output_padding), after.begin(), std::minus{});
  return dnnl::deconvolution_forward::primitive_desc(
      engine, inference, algorithm::deconvolution_direct, source, weights, bias, result, strides,
      gaps, before, after, attributes);
}

}  // namespace

bool has_instructions(dnnl::cpu_isa set) {
  // Each set has the bits of those that it includes.
  const auto bits = std::to_underlying(set);
  return (std::to_underlying(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

Layout descriptor(const View& view) { return {view.dims, data_type(view.element), view.strides}; }

Layout any_layout(const Dims& dims, Element element) {
  return {dims, data_type(element), dnnl::memory::format_tag::any};
}

Primitive::Primitive(const dnnl::primitive_desc& description, std::vector<int> arguments, int team)
    : primitive_(description),
      engine_(description.get_engine()),
      arguments_(std::move(arguments)),
      slots_(std::make_shared<std::vector<Slot>>(team)) {
  arguments_.push_back(DNNL_ARG_SCRATCHPAD);
  for (const int argument : arguments_) {
    layouts_.push_back(description.query_md(dnnl::query::exec_arg_md, argument));
  }
}

void Primitive::run(dnnl::stream& stream, std::span<void* const> data, void* scratchpad) const {
  Slot& slot = (*slots_)[omp_get_thread_num() % slots_->size()];
  const std::unique_lock lock(slot.mutex, std::try_to_lock);
  Bound fresh;
  Bound& bound = lock ? slot.bound : fresh;
  for (const auto [i, argument] : std::views::enumerate(arguments_)) {
    void* const address = i < std::ssize(data) ? data[i] : scratchpad;
    const auto [entry, is_new] = bound.try_emplace(argument, layouts_[i], engine_, address);
    if (!is_new) entry->second.set_data_handle(address);
  }
  primitive_.execute(stream, bound);
  stream.wait();
}

Primitive lone_product(const dnnl::engine& engine, const View& source, const Layout& weights,
                       const View& result) {
  const int team = omp_get_max_threads();
  const ThreadLimit alone(1);
  return {dnnl::matmul::primitive_desc(engine, descriptor(source), weights, descriptor(result),
                                       strict_attributes()),
          {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
          team};
}

BufferId add_packing(Program& program, const View& weights, const Layout& packed) {
  const auto pack = [plain = descriptor(weights), packed](const Frame& frame) {
    dnnl::memory from(plain, frame.stream.get_engine(), frame.inputs[0]);
    dnnl::memory to(packed, frame.stream.get_engine(), frame.output);
    dnnl::reorder(from, to).execute(frame.stream, from, to);
    frame.stream.wait();
  };
  return program.add(
      {.inputs = {weights.buffer}, .output_bytes = packed.get_size(), .run = pack},
      fmt::format("pack {} {} {} as {} {} {} {} {} {}", weights.dims, weights.strides,
                  std::to_underlying(weights.element), std::to_underlying(packed.get_data_type()),
                  packed.get_padded_dims(), packed.get_strides(), packed.get_inner_blks(),
                  packed.get_inner_idxs(), packed.get_size()));
}

BufferId add_weighted_chain(Program& program, const Chain& chain) {
  const Op& product = chain.front();
  std::vector<int> arguments{DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS};

  Step step{.inputs = buffers_of(product.inputs), .output_bytes = product.result.bytes()};

  dnnl::post_ops post;
  for (const Op& op : chain | std::views::drop(1)) {
    if (op.inputs.size() == 1) {
      append_unary(post, op);
      continue;
    }
    const View& other = op.inputs[1];
    if (op.kind == Kind::Add && post.len() == 0 && descriptor(other) == descriptor(op.result)) {
      // A residual. The primitive adds to what its output holds.
      step.in_place = step.inputs.size();
      arguments.push_back(DNNL_ARG_DST);
      post.append_sum();
    } else {
      arguments.push_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(post.len()) | DNNL_ARG_SRC_1);
      post.append_binary(binary_algorithm(op.kind), descriptor(other));
    }
    step.inputs.push_back(other.buffer);
  }
  if (!step.in_place) arguments.push_back(DNNL_ARG_DST);

  dnnl::primitive_attr attributes = strict_attributes();
  attributes.set_post_ops(post);
  const dnnl::primitive_desc description = describe_product(program.engine(), product, attributes);
  step.inputs[1] = add_packing(program, weights_for_primitive(product), description.weights_desc());
  const Primitive primitive(description, arguments);
  step.workspace_bytes = primitive.scratchpad_bytes();
  step.run = [primitive, residual = step.in_place, bytes = step.output_bytes](const Frame& frame) {
    std::vector data(std::from_range, frame.inputs);
    if (!residual) {
      data.push_back(frame.output);
    } else if (void* addend = std::exchange(data[*residual], frame.output);
               addend != frame.output) {
      std::memcpy(frame.output, addend, bytes);
    }
    primitive.run(frame.stream, data, frame.workspace);
  };
  return program.add(std::move(step), describe(chain));
}

}  // namespace dagcut::onednn
