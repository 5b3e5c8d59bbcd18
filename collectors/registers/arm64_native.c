#include "collectors/registers/arm64_state.h"
#include "collectors/registers/bpf/record.h"
#include "collectors/registers/native.h"

#include <sys/auxv.h>

void native_detect(struct native *ret)
{
	*ret = (struct native){
		.isa = ISA_ARM64,
		.compat_isa = ISA_UNKNOWN,
		.saved_bytes = sizeof(struct record_arm64_state),
		.has_sve = getauxval(AT_HWCAP) & HWCAP_SVE,
	};
}

int native_read_saved(const struct native *native, const void *saved, struct vector_registers *ret)
{
	const struct record_arm64_state *record = saved;
	struct arm64_state state = {
		.vectors = (const uint8_t *)record->vectors,
		.vector_stride = record->sve_live ? sizeof(record->vectors[0]) : 16,
		.predicates = record->sve_live ? (const uint8_t *)record->predicates : NULL,
		.predicate_stride = sizeof(record->predicates[0]),
		.sve_bytes = native->has_sve || record->sve_live ? record->sve_bytes : 0,
		.fpsr = record->fpsr,
		.fpcr = record->fpcr,
	};

	arm64_state_read(&state, ret);
	return 0;
}
