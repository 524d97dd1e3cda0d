#pragma once

// What a MindSpore data pipeline does to one column. Link with -ldagcut-c.

#include "dagcut/c/base.h"

/// One tensor operation.
typedef struct DagcutColumnStep {
  DagcutTable table;
  DagcutText node;
  DagcutText op;
  /// A JSON object, nested transforms included.
  DagcutText parameters;
  /// The backend that it was offloaded to; empty on the host.
  DagcutText backend;
} DagcutColumnStep;

/// A failure ends the listing, and becomes that of `dagcut_list_column`.
typedef DagcutStatus (*DagcutColumnVisitor)(void* data, const DagcutColumnStep* step,
                                            DagcutError* error);

/// Reads the pipeline in the file `path`, and calls `visit` with `data` for each operation that
/// makes the output column `column`, in running order. Fails if there is no such column.
DAGCUT_EXPORT DagcutStatus dagcut_list_column(DagcutText path, DagcutText column,
                                              DagcutColumnVisitor visit, void* data,
                                              DagcutError* error);
