libvecmond_a_SOURCES += collectors/replay/counts.c collectors/replay/no_replay.c
