#include "daemon/resolver/runtimes/cpython.h"

const struct frame_reader *const frame_readers[] = { &cpython_reader, NULL };
