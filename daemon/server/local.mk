libvecmond_a_SOURCES += \
	daemon/server/connections.c daemon/server/connections.h \
	daemon/server/documents.c daemon/server/documents.h \
	daemon/server/headers.c daemon/server/headers.h \
	daemon/server/http.c daemon/server/http.h \
	daemon/server/logins.c daemon/server/logins.h \
	daemon/server/peer_user.c daemon/server/peer_user.h \
	daemon/server/profile_document.c daemon/server/profile_document.h \
	daemon/server/profile_feed.c daemon/server/profile_feed.h \
	daemon/server/replies.c daemon/server/replies.h \
	daemon/server/routes.c daemon/server/routes.h \
	daemon/server/scrapers.c daemon/server/scrapers.h \
	daemon/server/server.c daemon/server/server.h \
	daemon/server/viewer.c daemon/server/viewer.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/server/headers_test.c \
	tests/unit/daemon/server/replies_test.c \
	tests/unit/daemon/server/scrapers_test.c
