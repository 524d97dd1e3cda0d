#include "costs.hpp"

#include <cmath>

#include <fmt/format.h>

namespace dagcut::backend_file {
namespace {

double read_time(const Setting& setting) {
  const double time = setting.number();
  if (time < 0 || !std::isfinite(time)) {
    setting.refuse(fmt::format("must be finite and not negative, but is {}", time),
                   "times are in seconds: 20e-6 is 20 microseconds");
  }
  return time;
}

double read_rate(const Setting& setting) {
  const double rate = setting.number();
  if (rate <= 0 || !std::isfinite(rate)) {
    setting.refuse(fmt::format("must be finite and above 0, but is {}", rate),
                   "rates are for one second: 8e9 is 8 GB/s, or 8 GFLOP/s");
  }
  return rate;
}

Times read_times(const Setting& table) {
  Times times;
  for (const Setting& entry : table.entries()) times[entry.key] = read_time(entry);
  return times;
}

void read_processor(const Setting& table, Processor& processor) {
  table.allow_only({"flops", "memory_rate", "overhead", "op", "node"});
  for (const Setting& entry : table.entries()) {
    if (entry.key == "flops") processor.flops = read_rate(entry);
    if (entry.key == "memory_rate") processor.memory_rate = read_rate(entry);
    if (entry.key == "overhead") processor.overhead = read_time(entry);
    if (entry.key == "op") processor.operators = read_times(entry);
    if (entry.key == "node") processor.nodes = read_times(entry);
  }
}

}  // namespace

Costs read_costs(const Setting& table) {
  table.allow_only({"launch", "transfer_rate", "host", "device"});
  Costs costs;
  for (const Setting& entry : table.entries()) {
    if (entry.key == "launch") costs.launch = read_time(entry);
    if (entry.key == "transfer_rate") costs.transfer_rate = read_rate(entry);
    if (entry.key == "host") read_processor(entry, costs.host);
    if (entry.key == "device") read_processor(entry, costs.device);
  }
  return costs;
}

}  // namespace dagcut::backend_file
