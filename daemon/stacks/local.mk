libvecmond_a_SOURCES += \
	daemon/stacks/stacks.c daemon/stacks/stacks.h \
	daemon/stacks/votes.c daemon/stacks/votes.h \
	daemon/stacks/watch.c daemon/stacks/watch.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/stacks/stacks_test.c \
	tests/unit/daemon/stacks/votes_test.c
