#include "errors.hpp"

#include <exception>

#include "dagcut/partition/backend.hpp"
#include "dagcut/support/interruption.hpp"

namespace dagcut::python {
namespace {

/// A message may quote a file, so it need not be UTF-8.
nb::object decoded(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

void set_error(const char* kind, std::string_view message, std::string_view help) {
  const nb::object type = nb::module_::import_("dagcut.errors").attr(kind);
  PyErr_SetObject(type.ptr(), type(decoded(message), decoded(help)).ptr());
}

/// Returns false if `thrown` did not come from Python.
bool restore(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (nb::python_error& error) {
    error.restore();
    return true;
  } catch (const BackendError& error) {
    return error.cause() && restore(error.cause());
  } catch (...) {
    return false;
  }
}

}  // namespace

void raise(const char* kind, std::string_view message, std::string_view help) {
  set_error(kind, message, help);
  throw nb::python_error();
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted& interrupted) {
      if (!restore(interrupted.cause)) std::rethrow_exception(interrupted.cause);
    } catch (const BackendError& error) {
      if (!restore(thrown)) set_error("BackendError", error.what(), error.help());
    } catch (const Error& error) {
      set_error("Error", error.what(), error.help());
    }
  });
}

}  // namespace dagcut::python
