#pragma once

// Under ThreadSanitizer protobuf's headers give each message a member that the installed libraries
// lack. Included first, this keeps them from noticing.

#include <absl/base/config.h>

#undef ABSL_HAVE_THREAD_SANITIZER
