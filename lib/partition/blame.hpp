#pragma once

#include <concepts>
#include <exception>
#include <new>

#include "dagcut/partition/backend.hpp"
#include "dagcut/support/interruption.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

/// Calls a backend's code. What that throws becomes a BackendError at `place()`, safe to print.
template <std::invocable Place, std::invocable Work>
decltype(auto) blaming(const Place& place, const Work& work) {
  const auto blame = [&](const Error& error) {
    return BackendError(error.at(place()), std::current_exception());
  };
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    throw blame(Error(printable(error.what()), printable(error.help())));
  } catch (const std::exception& error) {
    throw blame(Error(printable(error.what())));
  } catch (...) {
    throw blame(Error("it threw something that is not a std::exception"));
  }
}

}  // namespace dagcut
