#pragma once

// The conventions that all of dagcut's C interface shares.
//
// - Memory never changes hands. What a call is given lasts until it returns, unless a comment
//   says longer, and the callee copies what it wants to keep.
// - A function that can fail returns a DagcutStatus, and takes a DagcutError last.
// - A struct that starts with a DagcutTable may gain members at its end. All others are frozen.
// - Zero is the default for every member that has one, so designated initialisers work.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/// Changes only when old binaries would break. Members appended to a table do not change it.
#define DAGCUT_INTERFACE_VERSION 1

/// Gives a function C linkage, and exports it from its shared library.
#ifdef __cplusplus
#define DAGCUT_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define DAGCUT_EXPORT __attribute__((visibility("default")))
#endif

/// Every failure is negative. Treat one that you do not know as DAGCUT_FAILED.
typedef int32_t DagcutStatus;
enum { DAGCUT_OK = 0, DAGCUT_FAILED = -1, DAGCUT_OUT_OF_MEMORY = -2 };

/// The caller owns it, and may pass null to a library call. A call that fails fills it in.
typedef struct DagcutError {
  /// The cause. Both texts end in a zero byte, and are cut short to fit.
  char message[1024];
  /// The way out, or empty.
  char help[512];
} DagcutError;

/// `return dagcut_fail(error, "the chip is busy", "try again");`
static inline DagcutStatus dagcut_fail(DagcutError* error, const char* message, const char* help) {
  if (error) {
    snprintf(error->message, sizeof error->message, "%.1023s", message);
    snprintf(error->help, sizeof error->help, "%.511s", help);
  }
  return DAGCUT_FAILED;
}

/// Bytes, usually UTF-8, with no zero byte at the end. `data` may be null if `size` is 0.
typedef struct DagcutText {
  const char* data;
  size_t size;
} DagcutText;

/// Initialises a DagcutText from a string literal.
#define DAGCUT_TEXT(literal) {"" literal, sizeof(literal) - 1}

static inline DagcutText dagcut_text(const char* string) {
  const DagcutText text = {string, strlen(string)};
  return text;
}

static inline bool dagcut_text_is(DagcutText text, const char* string) {
  return text.size == strlen(string) && (!text.size || memcmp(text.data, string, text.size) == 0);
}

/// The id or position that names nothing.
#define DAGCUT_NONE UINT32_MAX

typedef struct DagcutIds {
  const uint32_t* data;
  size_t size;
} DagcutIds;

/// Lists in one array: list `i` is `items[starts[i]]` up to `items[starts[i + 1]]`.
typedef struct DagcutLists {
  const uint32_t* starts;
  const uint32_t* items;
} DagcutLists;

static inline DagcutIds dagcut_list(DagcutLists lists, uint32_t index) {
  const uint32_t start = lists.starts[index];
  const DagcutIds list = {lists.items + start, lists.starts[index + 1] - start};
  return list;
}

/// Something that is kept for a while. `release`, if not null, is called once at the end.
typedef struct DagcutSlot {
  void* data;
  void (*release)(void* data);
} DagcutSlot;

/// The first member of every struct that may grow. Nothing past `size` bytes is read, and a member
/// that lies past them counts as zero.
typedef struct DagcutTable {
  uint32_t version;
  uint32_t size;
} DagcutTable;

/// `.table = DAGCUT_TABLE(DagcutProperty)`
#define DAGCUT_TABLE(Type) {DAGCUT_INTERFACE_VERSION, sizeof(Type)}

/// The size of a table that ends with `member`.
#define DAGCUT_SIZE_WITH(Type, member) \
  (offsetof(Type, member) + sizeof(__typeof__(((Type*)0)->member)))

/// Whether the other side's table is new enough to have `member`.
#define DAGCUT_HAS(Type, pointer, member) ((pointer)->table.size >= DAGCUT_SIZE_WITH(Type, member))
