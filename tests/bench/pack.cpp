// Saves a workload in one of dagcut's own formats.
//
//     pack GRAPH.edges OUT.dagcut

#include <cstdio>

#include "dagcut/formats/format.hpp"

#include "workload.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw dagcut::Error("usage: pack GRAPH.edges OUT.dagcut");
  dagcut::write_graph(dagcut::bench::read_workload(argv[1]), argv[2]);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
