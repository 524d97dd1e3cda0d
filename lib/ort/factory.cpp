#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "ort/provider.hpp"

// What ONNX Runtime finds in the library: a factory of providers, which run on the CPU's memory.

namespace dagcut::ort {
namespace {

class Factory : public OrtEpFactory {
 public:
  explicit Factory(std::string name) : OrtEpFactory{}, name_(std::move(name)) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEpFactory* self) noexcept { return name_of(self).c_str(); };
    GetVendor = [](const OrtEpFactory*) noexcept { return "dagcut"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return 0U; };
    GetVersion = [](const OrtEpFactory*) noexcept { return DAGCUT_RELEASE; };
    GetSupportedDevices = offer_cpu;
    CreateEp = create_provider;
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
      delete static_cast<Provider*>(provider);
    };
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  }

 private:
  static const std::string& name_of(const OrtEpFactory* self) {
    return static_cast<const Factory*>(self)->name_;
  }

  static OrtStatus* offer_cpu(OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                              std::size_t count, OrtEpDevice** offered, std::size_t room,
                              std::size_t* offered_count) noexcept {
    const std::span all(devices, count);
    const auto cpu =
        std::ranges::find(all, OrtHardwareDeviceType_CPU, Ort::GetApi().HardwareDevice_Type);
    *offered_count = cpu != all.end() && room > 0 ? 1 : 0;
    if (*offered_count == 0) return nullptr;
    return Ort::GetApi().GetEpApi()->CreateEpDevice(self, *cpu, nullptr, nullptr, offered);
  }

  static OrtStatus* create_provider(OrtEpFactory* self, const OrtHardwareDevice* const* /*devices*/,
                                    const OrtKeyValuePairs* const* /*metadata*/,
                                    std::size_t /*count*/, const OrtSessionOptions* options,
                                    const OrtLogger* logger, OrtEp** provider) noexcept {
    return status_of([&] {
      *provider = std::make_unique<Provider>(name_of(self), *options, *logger).release();
    });
  }

  std::string name_;
};

}  // namespace
}  // namespace dagcut::ort

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks for these names.
extern "C" [[gnu::visibility("default")]] OrtStatus* CreateEpFactories(
    const char* registered_name, const OrtApiBase* base, const OrtLogger* /*logger*/,
    OrtEpFactory** factories, std::size_t room, std::size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_EP_FAIL, "dagcut needs ONNX Runtime 1.24 or newer");
  }
  Ort::InitApi(api);
  *count = std::min(room, 1UZ);
  return dagcut::ort::status_of([&] {
    if (*count > 0) *factories = new dagcut::ort::Factory(registered_name);
  });
}

extern "C" [[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<dagcut::ort::Factory*>(factory);
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)
