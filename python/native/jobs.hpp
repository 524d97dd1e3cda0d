#pragma once

#include <filesystem>

#include "dagcut/job/job.hpp"

#include "convert.hpp"

namespace dagcut::python {

/// A finished run, with what is needed to ask about it.
struct Job {
  ModelSource model;
  Choice choice;
  Outcome outcome{};

  [[nodiscard]] bool calls_python() const noexcept;
};

/// `path` is a str or an os.PathLike.
[[nodiscard]] std::filesystem::path path_from(nb::handle path);

}  // namespace dagcut::python
