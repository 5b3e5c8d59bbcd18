/* The kernel's side of perf's SIMD sampling, written from the ABI's byte offsets. It shares nothing
 * with the decoder, so that the two check each other. */
#pragma once

#include <vecmond/capture.h>

#include <linux/perf_event.h>

#define ENCODED_BYTES_MAX 4096

enum fake_kernel { KERNEL_BEFORE_SIMD, KERNEL_V6, KERNEL_MERGED };

/* What perf_event_open() returns for an attr, on a CPU with vectors of this width. */
int simd_check_attr(enum fake_kernel kernel, const struct perf_event_attr *attr,
		    unsigned vector_bytes);

/* Writes the PERF_RECORD_SAMPLE that attr asks for, and returns its size. */
size_t simd_encode(enum fake_kernel kernel, const struct perf_event_attr *attr,
		   const struct capture *capture, void *record);

/* Appends a record to a ring. Returns false if it does not fit. */
bool simd_ring_write(struct perf_event_mmap_page *control, uint8_t *data, size_t data_size,
		     const void *record, size_t size);
