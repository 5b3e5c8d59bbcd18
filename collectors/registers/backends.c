#include "collectors/registers/bpf/bpf_backend.h"

const struct backend_set native_backends = {
	.bpf = &bpf_backend,
};
