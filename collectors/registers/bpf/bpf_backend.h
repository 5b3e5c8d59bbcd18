/* Captures through BPF, which stops no task. capture.bpf.c explains how. */
#pragma once

#include "collectors/registers/backend.h"

extern const struct register_backend bpf_backend;
