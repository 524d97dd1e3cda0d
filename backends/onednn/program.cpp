#include "program.hpp"

#include <cstring>
#include <utility>

#include <omp.h>
#include <xxhash.h>

#include "special_values.hpp"

namespace dagcut::onednn {
namespace {

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

/// Gives each block the lowest offset that is free.
class FirstFit {
 public:
  std::size_t take(std::size_t bytes) {
    bytes = whole_lines(bytes);
    std::size_t offset = 0;
    for (const auto& [start, end] : taken_) {
      if (offset + bytes <= start) break;
      offset = end;
    }
    taken_.emplace(offset, offset + bytes);
    peak_ = std::max(peak_, offset + bytes);
    return offset;
  }

  void release(std::size_t offset) { taken_.erase(offset); }
  [[nodiscard]] std::size_t peak() const noexcept { return peak_; }

 private:
  std::map<std::size_t, std::size_t> taken_;
  std::size_t peak_ = 0;
};

}  // namespace

void divide(Int tasks, const Frame& frame, std::size_t share,
            const std::function<void(Int first, Int last, const Frame& own)>& work) {
  std::exception_ptr failure;
#pragma omp parallel
  try {
    const Int thread = omp_get_thread_num();
    const Int threads = omp_get_num_threads();
    dnnl::stream stream(frame.stream.get_engine());
    work(tasks * thread / threads, tasks * (thread + 1) / threads,
         {stream, frame.inputs, frame.output,
          static_cast<std::byte*>(frame.workspace) + thread * share});
  } catch (...) {
#pragma omp critical
    failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

std::shared_ptr<Memory> Resources::find_constant(const Digest& digest) {
  const std::scoped_lock lock(mutex_);
  const auto found = constants_.find(digest);
  return found == constants_.end() ? nullptr : found->second.lock();
}

void Resources::share_constant(const Digest& digest, const std::shared_ptr<Memory>& constant) {
  const std::scoped_lock lock(mutex_);
  if (constants_.size() >= next_sweep_) {
    std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * constants_.size();
  }
  constants_[digest] = constant;
}

Memory Resources::borrow_scratch(std::size_t bytes) {
  if (const std::scoped_lock lock(mutex_); !scratch_.empty()) {
    Memory latest = std::move(scratch_.back());
    scratch_.pop_back();
    if (latest.size() >= bytes) return latest;
  }
  return Memory(bytes);
}

void Resources::return_scratch(Memory scratch) {
  const std::scoped_lock lock(mutex_);
  scratch_.push_back(std::move(scratch));
}

ThreadLimit::ThreadLimit(int threads) noexcept : before_(omp_get_max_threads()) {
  if (threads > 0) omp_set_num_threads(threads);
}

ThreadLimit::~ThreadLimit() { omp_set_num_threads(before_); }

class Program::Planned final : public Kernel {
 public:
  Planned(Program program, std::size_t scratch_bytes, MakeKernel make_careful)
      : program_(std::move(program)),
        scratch_bytes_(scratch_bytes),
        make_careful_(std::move(make_careful)) {}

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) const override {
    const ThreadLimit limit(threads_);  // oneDNN has divided the work for that many.
    if (!make_careful_) return run_steps(inputs, outputs, [] {});
    const InvalidOperations watch;
    bool invalid = false;
    // A step on fewer threads may end the spare ones, and their flags with them.
    run_steps(inputs, outputs, [&] { invalid = invalid || (threads_ > 2 && watch.happened()); });
    if (!invalid && !watch.happened()) return;
    std::call_once(careful_made_, [&] { careful_ = make_careful_(); });
    careful_->run(inputs, outputs);
  }

 private:
  void run_steps(std::span<const void* const> inputs, std::span<void* const> outputs,
                 const std::function<void()>& after_each) const {
    Memory scratch = program_.resources_->borrow_scratch(scratch_bytes_);
    const auto address = [&](const Buffer& buffer) -> void* {
      if (buffer.role == Role::input) return const_cast<void*>(inputs[buffer.place]);
      if (buffer.role == Role::output) return outputs[buffer.place];
      return buffer.role == Role::constant ? buffer.constant->data()
                                           : scratch.data() + buffer.place;
    };

    dnnl::stream stream(program_.engine());
    std::vector<void*> sources;
    for (const Buffer& buffer : program_.buffers_) {
      if (!buffer.step.run) continue;
      sources.clear();
      for (const BufferId id : buffer.step.inputs)
        sources.push_back(address(program_.buffers_[id]));
      buffer.step.run({stream, sources, address(buffer), scratch.data() + buffer.workspace_place});
      after_each();
    }
    program_.resources_->return_scratch(std::move(scratch));
  }

  Program program_;
  std::size_t scratch_bytes_;
  MakeKernel make_careful_;
  mutable std::once_flag careful_made_;
  mutable std::unique_ptr<Kernel> careful_;
  int threads_ = omp_get_max_threads();
};

BufferId Program::add_input() {
  return buffers_.add({.role = Role::input, .place = input_count_++});
}

BufferId Program::add_constant(std::string_view bytes, std::shared_ptr<const void> owner) {
  // The copy is aligned, and outlives the graph.
  const auto copy = [bytes, owner = std::move(owner)](const Frame& frame) {
    bytes.copy(static_cast<char*>(frame.output), bytes.size());
  };
  return buffers_.add({.role = Role::constant,
                       .step = {.output_bytes = bytes.size(), .run = copy},
                       .digest = digest_of(bytes)});
}

BufferId Program::add(Step step, std::string_view meaning) {
  if (!std::ranges::all_of(step.inputs, std::bind_front(&Program::is_constant, this))) {
    return buffers_.add({.step = std::move(step)});
  }
  std::string recipe(meaning);
  for (const BufferId input : step.inputs) {
    recipe.append_range(std::bit_cast<std::array<char, sizeof(Digest)>>(buffers_[input].digest));
  }
  // Inverted, so that it is not that of a weight whose bytes spell the recipe.
  const auto [low, high] = digest_of(recipe);
  return buffers_.add({.role = Role::constant, .step = std::move(step), .digest = {~low, high}});
}

void Program::add_output(BufferId buffer, std::size_t bytes) {
  if (buffers_[buffer].role != Role::scratch) {
    const auto copy = [bytes](const Frame& frame) {
      if (bytes != 0) std::memcpy(frame.output, frame.inputs[0], bytes);
    };
    buffer = buffers_.add({.step = {.inputs = {buffer}, .output_bytes = bytes, .run = copy}});
  }
  buffers_[buffer].role = Role::output;
  buffers_[buffer].place = output_count_++;
}

/// Drops each step that no output needs, or whose result another kernel holds.
void Program::trace_needs() {
  for (const BufferId id : buffers_.keys() | std::views::reverse) {
    Buffer& buffer = buffers_[id];
    const bool needed = buffer.role == Role::output || buffer.last_reader != none<BufferId>;
    if (needed && is_constant(id)) buffer.constant = resources_->find_constant(buffer.digest);
    if (!needed || buffer.constant) buffer.step = {};
    for (const BufferId input : buffer.step.inputs) {
      BufferId& last = buffers_[input].last_reader;
      // A constant is made before any run, so the steps of a run count as later.
      if (last == none<BufferId> || (is_constant(last) && !is_constant(id))) last = id;
    }
  }
}

void Program::compute_constants() {
  dnnl::stream stream(engine());
  for (const BufferId id : buffers_.keys()) {
    Buffer& buffer = buffers_[id];
    if (!is_constant(id) || !buffer.step.run) continue;
    const Step step = std::exchange(buffer.step, {});
    std::vector<void*> sources;
    sources.reserve(step.inputs.size());
    for (const BufferId input : step.inputs) sources.push_back(buffers_[input].constant->data());
    buffer.constant = std::make_shared<Memory>(step.output_bytes);
    step.run({stream, sources, buffer.constant->data(), Memory(step.workspace_bytes).data()});
    if (!is_constant(buffer.last_reader)) {
      resources_->share_constant(buffer.digest, buffer.constant);
    }
    for (const BufferId input : step.inputs) {
      if (buffers_[input].last_reader == id) buffers_[input].constant.reset();
    }
  }
}

std::size_t Program::plan_scratch() {
  FirstFit memory;
  for (const BufferId id : buffers_.keys()) {
    Buffer& buffer = buffers_[id];
    const Step& step = buffer.step;
    if (!step.run) continue;
    const auto ends_here = [&](BufferId input) {
      return buffers_[input].role == Role::scratch && buffers_[input].last_reader == id;
    };

    BufferId overwritten = none<BufferId>;
    if (buffer.role == Role::scratch) {
      if (step.in_place) {
        const BufferId input = step.inputs[*step.in_place];
        if (ends_here(input) && std::ranges::count(step.inputs, input) == 1 &&
            buffers_[input].step.output_bytes == step.output_bytes) {
          overwritten = input;
        }
      }
      buffer.place = overwritten == none<BufferId> ? memory.take(step.output_bytes)
                                                   : buffers_[overwritten].place;
    }
    buffer.workspace_place = memory.take(step.workspace_bytes);
    memory.release(buffer.workspace_place);
    for (const BufferId input : step.inputs) {
      if (ends_here(input) && input != overwritten) memory.release(buffers_[input].place);
    }
  }
  return memory.peak();
}

std::unique_ptr<Kernel> Program::finish(MakeKernel make_careful) && {
  trace_needs();
  compute_constants();
  const std::size_t scratch_bytes = plan_scratch();
  return std::make_unique<Planned>(std::move(*this), scratch_bytes, std::move(make_careful));
}

}  // namespace dagcut::onednn
