#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "dagcut/c/base.h"
#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

// The C++ side of dagcut/c/base.h, for code on either side of the interface.

namespace dagcut::c {

/// Runs `work` for a C caller, and turns whatever it throws into a status. If `work` returns a
/// bool, so does this.
template <class Work>
[[gnu::always_inline]] inline DagcutStatus guarded(DagcutError* error, const Work& work) noexcept {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      work();
      return DAGCUT_OK;
    } else {
      return work() ? 1 : 0;
    }
  } catch (const std::bad_alloc&) {
    dagcut_fail(error, "out of memory", "");
    return DAGCUT_OUT_OF_MEMORY;
  } catch (const Error& thrown) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the help ends in a zero byte.
    return dagcut_fail(error, thrown.what(), thrown.help().data());
  } catch (const std::exception& thrown) {
    return dagcut_fail(error, thrown.what(), "");
  } catch (...) {
    return dagcut_fail(error, "it threw something that is not a std::exception", "");
  }
}

[[noreturn, gnu::cold]] inline void raise(DagcutStatus status, const DagcutError& error,
                                          std::string_view callee) {
  if (status == DAGCUT_OUT_OF_MEMORY) throw std::bad_alloc();
  const auto read = [](std::span<const char> text) {
    return printable({text.begin(), std::ranges::find(text, '\0')});
  };
  const std::string message = read(error.message);
  throw Error(message.empty() ? std::string(callee) + " failed, and did not say why" : message,
              read(error.help));
}

/// The reverse of `guarded`: calls `function(arguments..., &error)`, and throws if it fails.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline DagcutStatus call(std::string_view callee, const Function& function,
                                                Arguments... arguments) {
  DagcutError error;  // Not cleared as a whole: this runs once a node.
  error.message[0] = error.help[0] = '\0';
  const DagcutStatus status = function(arguments..., &error);
  if (status < 0) [[unlikely]] {
    raise(status, error, callee);
  }
  return status;
}

/// An array from the other side. Throws Error if it has a size but no address.
template <class T>
[[nodiscard]] std::span<const T> array(const T* data, std::size_t size) {
  if (data == nullptr && size != 0) throw Error("a list or text has a size, but a null pointer");
  return {data, size};
}

/// Throws Error if `pointer` is null.
template <class T>
[[nodiscard]] T& required(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw Error(std::string(what) + " is null");
  return *pointer;
}

/// A copy of the other side's table, with zero for the members that it is too old to have.
/// `least` is the size that the table had when this version of the interface was first released.
/// Throws Error if it is null, of another version, or shorter than that.
template <class Table>
[[nodiscard]] Table read_table(const Table* theirs, std::size_t least, std::string_view name) {
  const std::string what = "the " + std::string(name) + " table";
  DagcutTable head;
  std::memcpy(&head, &required(theirs, what), sizeof head);
  if (head.version != DAGCUT_INTERFACE_VERSION || head.size < least) {
    const std::string ours = "version " + std::to_string(DAGCUT_INTERFACE_VERSION);
    const std::string shortfall =
        ", which needs " + counted(least, "byte") + ", not " + std::to_string(head.size);
    throw Error(what + " is for interface version " + std::to_string(head.version) +
                    ", and this dagcut has " + ours +
                    (head.version == DAGCUT_INTERFACE_VERSION ? shortfall : ""),
                "build it against this dagcut's headers, and start each table with DAGCUT_TABLE");
  }
  Table copy{};
  std::memcpy(&copy, theirs, std::min<std::size_t>(head.size, sizeof copy));
  return copy;
}

}  // namespace dagcut::c

/// `read_table` for a `Type` whose first release ended with `last`. Appending leaves `last` as is.
#define DAGCUT_READ_TABLE(Type, pointer, last) \
  ::dagcut::c::read_table<Type>(pointer, DAGCUT_SIZE_WITH(Type, last), #Type)
