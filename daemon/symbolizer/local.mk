libvecmond_a_SOURCES += \
	daemon/symbolizer/elf_file.c daemon/symbolizer/elf_file.h \
	daemon/symbolizer/protocol.h \
	daemon/symbolizer/symbolizer.c daemon/symbolizer/symbolizer.h
