libvecmond_a_SOURCES += \
	collectors/registers/task/arm64_state.c \
	collectors/registers/task/arm64_state.h \
	collectors/registers/backend.h \
	collectors/registers/busy_time.c \
	collectors/registers/busy_time.h \
	collectors/registers/choice.c \
	collectors/registers/choice.h \
	collectors/registers/task/code_window.h \
	collectors/registers/pace.c \
	collectors/registers/pace.h \
	collectors/registers/perf/attr.c \
	collectors/registers/perf/attr.h \
	collectors/registers/perf/mask.h \
	collectors/registers/perf/sample.c \
	collectors/registers/perf/sample.h \
	collectors/registers/sampled_cpus.c \
	collectors/registers/sampled_cpus.h \
	collectors/registers/sampler.c \
	collectors/registers/stack_wishes.c \
	collectors/registers/stack_wishes.h \
	collectors/registers/task/scope.c \
	collectors/registers/task/scope.h \
	collectors/registers/suspects.c \
	collectors/registers/suspects.h \
	collectors/registers/task/aim.h \
	collectors/registers/task/interrupt_cost.c \
	collectors/registers/task/interrupt_cost.h \
	collectors/registers/task/near_arithmetic.h \
	collectors/registers/task/stack_extent.h \
	collectors/registers/task/x86_operands.h \
	collectors/registers/task/xsave.c \
	collectors/registers/task/xsave.h

bpf_sources = \
	collectors/registers/bpf/capture.bpf.c \
	collectors/registers/bpf/arm64.bpf.h \
	collectors/registers/bpf/gap.bpf.h \
	collectors/registers/bpf/kernel.h \
	collectors/registers/bpf/mapping.bpf.h \
	collectors/registers/bpf/operands.bpf.h \
	collectors/registers/bpf/record.h \
	collectors/registers/bpf/slot.bpf.h \
	collectors/registers/bpf/stack.bpf.h \
	collectors/registers/bpf/scope.bpf.h \
	collectors/registers/bpf/x86.bpf.h \
	collectors/registers/task/arm64_record.h
EXTRA_DIST += $(bpf_sources)
bpf_shared_headers = \
	collectors/registers/task/arm64_record.h \
	collectors/registers/task/aim.h \
	collectors/registers/task/near_arithmetic.h \
	collectors/registers/task/stack_extent.h \
	collectors/registers/task/x86_operands.h \
	include/vecmond/memory_operands.h \
	include/vecmond/python_chain.h

if REGISTERS
include collectors/registers/ptrace/local.mk
libvecmond_a_SOURCES += \
	collectors/registers/backends/backends.c \
	collectors/registers/bpf/bpf_backend.c \
	collectors/registers/bpf/bpf_backend.h \
	collectors/registers/bpf/gap_timer.c \
	collectors/registers/bpf/gap_timer.h \
	collectors/registers/bpf/programs.c \
	collectors/registers/bpf/programs.h \
	collectors/registers/bpf/stack_pool.c \
	collectors/registers/bpf/stack_pool.h \
	collectors/registers/bpf/thread_clocks.c \
	collectors/registers/bpf/thread_clocks.h \
	collectors/registers/bpf/ticker.c \
	collectors/registers/bpf/ticker.h \
	collectors/registers/task/native.h \
	collectors/registers/perf/event.c \
	collectors/registers/perf/event.h \
	collectors/registers/perf/perf_backend.c \
	collectors/registers/perf/perf_backend.h \
	collectors/registers/perf/ring.c \
	collectors/registers/perf/ring.h \
	collectors/registers/perf/support.c \
	collectors/registers/perf/support.h \
	collectors/registers/task/stopped.c \
	collectors/registers/task/stopped.h \
	collectors/registers/task/tasks.c \
	collectors/registers/task/tasks.h \
	collectors/registers/worker.c \
	collectors/registers/worker.h

BUILT_SOURCES += capture.skel.h
CLEANFILES += capture.skel.h capture.bpf.o capture.debug.o

# clang has no system headers for BPF, so it borrows those of the C compiler. Linking the one object
# keeps its BTF and drops its DWARF. The instruction set is pinned, because clang 20 and later default
# to one whose code older verifiers can refuse.
capture.skel.h: $(bpf_sources) $(bpf_shared_headers)
	$(AM_V_GEN)$(CLANG) -target bpf -mcpu=v1 -g -O2 -Wall $(WERROR) -D__TARGET_ARCH_$(KERNEL_ARCH) \
		-I$(srcdir) -I$(srcdir)/include -fdebug-prefix-map=$(abs_srcdir)=. -fdebug-compilation-dir=. \
		$$($(CC) $(CPPFLAGS) $(DEPS_CFLAGS) -E -v - </dev/null 2>&1 | \
			$(SED) -n 's|^ \(/[^ ]*\)$$|-idirafter \1|p') \
		-c $< -o capture.debug.o
	$(AM_V_at)$(BPFTOOL) gen object capture.bpf.o capture.debug.o
	$(AM_V_at)$(BPFTOOL) gen skeleton capture.bpf.o name capture_bpf >$@.part && mv $@.part $@
else
libvecmond_a_SOURCES += collectors/registers/backends/no_backends.c
endif

if X86_64
libvecmond_a_SOURCES += collectors/registers/task/x86_native.c
endif
if ARM64
libvecmond_a_SOURCES += collectors/registers/task/arm64_native.c
endif

tests_unit_tests_SOURCES += \
	tests/unit/collectors/registers/choice_test.c \
	tests/unit/collectors/registers/pace_test.c \
	tests/unit/collectors/registers/perf/sample_test.c \
	tests/unit/collectors/registers/sampler_test.c \
	tests/unit/collectors/registers/suspects_test.c \
	tests/unit/collectors/registers/task/saved_state_test.c
if REGISTERS
tests_unit_tests_SOURCES += \
	tests/unit/collectors/registers/perf/kernel_test.c \
	tests/unit/collectors/registers/perf/ring_test.c \
	tests/unit/collectors/registers/thread_clocks_test.c
endif
if X86_64
tests_unit_tests_SOURCES += tests/unit/collectors/registers/task/x86_operands_test.c
endif
