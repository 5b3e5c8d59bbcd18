libvecmond_a_SOURCES += \
	daemon/pipeline/loaded_settings.c daemon/pipeline/loaded_settings.h \
	daemon/pipeline/monitor.c daemon/pipeline/monitor.h
