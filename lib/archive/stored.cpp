#include "dagcut/archive/stored.hpp"

#include <fmt/format.h>

#include "dagcut/archive/values.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace archive {
namespace {

void require_depth(std::size_t depth) {
  if (depth > limits::archive_depth) {
    throw Error(fmt::format("objects are nested more than {} deep", limits::archive_depth));
  }
}

}  // namespace

void ObjectTable::begin() {
  open_.push_back(1);
  require_depth(open_.size());
}

std::uint32_t ObjectTable::end(std::any handle) {
  require_depth(open_.back());
  objects_.emplace_back(std::move(handle), open_.back());
  open_.pop_back();
  return static_cast<std::uint32_t>(objects_.size() - 1);
}

std::uint32_t ObjectTable::number(const std::any& handle, const void* identity,
                                  const std::function<void()>& save) {
  const auto [entry, is_new] = numbers_.try_emplace({identity, handle.type()});
  if (is_new) {
    begin();
    save();
    entry->second = end(handle);
  }
  if (!entry->second) throw Error("the objects refer to one another in a cycle");
  std::ignore = refer_to(*entry->second, handle.type());
  return *entry->second;
}

const std::any& ObjectTable::refer_to(std::uint32_t number, const std::type_info& type) {
  if (number >= objects_.size()) {
    throw Error(fmt::format("there is no object {} before this point", number),
                "an object may refer only to earlier ones, which rules out cycles");
  }
  if (type != typeid(std::any) && type != objects_[number].handle.type()) {
    throw Error(fmt::format("object {} is not of the type that belongs here", number));
  }
  if (!open_.empty()) open_.back() = std::max(open_.back(), objects_[number].height + 1);
  return objects_[number].handle;
}

void require_version(std::uint32_t found, std::uint32_t newest) {
  if (found == 0) throw Error("there is no version 0 of this format");
  if (found > newest) {
    throw Error(fmt::format("the file is of version {}, but this dagcut reads up to version {}",
                            found, newest),
                "upgrade dagcut");
  }
}

}  // namespace archive

StoredTensor Stored<Tensor>::save(const Tensor& tensor, const ArchiveContext& context) {
  Form form{.type = tensor.type(), .payload = std::string(tensor.payload())};
  if (tensor.external() != nullptr && context.locate) {
    form.data = context.locate(*tensor.external());
  } else {
    form.data = Blob{.borrowed = tensor.bytes()};
  }
  return form;
}

Tensor Stored<Tensor>::load(Form form, const ArchiveContext& context) {
  if (auto* blob = std::get_if<Blob>(&form.data)) {
    return {std::move(form.type), std::move(blob->owned), std::move(form.payload)};
  }
  const auto& place = std::get<ExternalData>(form.data);
  if (!context.locate) {
    throw Error("this kind of file cannot refer to the weights file " + in_quotes(place.location));
  }
  return {std::move(form.type), context.locate(place), std::move(form.payload)};
}

}  // namespace dagcut
