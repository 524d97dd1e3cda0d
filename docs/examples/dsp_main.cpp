#include <print>

#include "dagcut/formats/format.hpp"
#include "dagcut/partition/pass.hpp"

#include "dsp.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw dagcut::Error("usage: dsp MODEL OUT");
  const auto result = dagcut::partition(dagcut::read_graph(argv[1]), example::dsp_backend());
  dagcut::write_graph(result.graph, argv[2]);
  std::println("{} subgraphs", result.summary.subgraphs);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
