#include <stdio.h>

#include "dagcut/c/library.h"

int main(void) {
  const DagcutText release = dagcut_release();
  printf("%.*s\n", (int)release.size, release.data);
}
