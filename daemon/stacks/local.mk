libvecmond_a_SOURCES += \
	daemon/stacks/address_space.c daemon/stacks/address_space.h \
	daemon/stacks/cpython.c daemon/stacks/cpython.h \
	daemon/stacks/cpython_frames.c \
	daemon/stacks/epilogue.c daemon/stacks/epilogue.h \
	daemon/stacks/epilogue_arm64.c \
	daemon/stacks/frame_list.c daemon/stacks/frame_list.h \
	daemon/stacks/machine.h \
	daemon/stacks/named_stack.c daemon/stacks/named_stack.h \
	daemon/stacks/process_code.c daemon/stacks/process_code.h \
	daemon/stacks/stack_target.c daemon/stacks/stack_target.h \
	daemon/stacks/stack_worker.c daemon/stacks/stack_worker.h \
	daemon/stacks/stacks.c daemon/stacks/stacks.h \
	daemon/stacks/votes.c daemon/stacks/votes.h \
	daemon/stacks/unwind.c daemon/stacks/unwind.h

if X86_64
libvecmond_a_SOURCES += daemon/stacks/epilogue_x86.c
endif

tests_unit_tests_SOURCES += \
	tests/unit/daemon/stacks/caller_test.c \
	tests/unit/daemon/stacks/stacks_test.c \
	tests/unit/daemon/stacks/unwind_test.c
