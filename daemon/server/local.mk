libvecmond_a_SOURCES += \
	daemon/server/board.c daemon/server/board.h \
	daemon/server/connections.c daemon/server/connections.h \
	daemon/server/exposition.c daemon/server/exposition.h \
	daemon/server/headers.c daemon/server/headers.h \
	daemon/server/http.c daemon/server/http.h \
	daemon/server/listeners.c daemon/server/listeners.h \
	daemon/server/logins.c daemon/server/logins.h \
	daemon/server/metric_table.c \
	daemon/server/metric_writers.c daemon/server/metric_writers.h \
	daemon/server/metrics.c daemon/server/metrics.h \
	daemon/server/policy.c daemon/server/policy.h \
	daemon/server/protocol.h \
	daemon/server/replies.c daemon/server/replies.h \
	daemon/server/routes.c daemon/server/routes.h \
	daemon/server/server.c \
	daemon/server/snapshot_wire.c daemon/server/snapshot_wire.h \
	daemon/server/supervisor.c daemon/server/supervisor.h \
	daemon/server/totals.h \
	daemon/server/users.c daemon/server/users.h
