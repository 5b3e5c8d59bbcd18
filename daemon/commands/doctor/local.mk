libvecmond_a_SOURCES += \
	daemon/commands/doctor/checkup.c daemon/commands/doctor/checkup.h \
	daemon/commands/doctor/checkup_json.c \
	daemon/commands/doctor/checkup_text.c \
	daemon/commands/doctor/doctor.c \
	daemon/commands/doctor/test_child.c daemon/commands/doctor/test_child.h \
	daemon/commands/doctor/port_holder.c daemon/commands/doctor/port_holder.h
libvecmond_a_SOURCES += daemon/commands/doctor/estimate_proof.c daemon/commands/doctor/estimate_proof.h
