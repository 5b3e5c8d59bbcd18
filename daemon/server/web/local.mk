libvecmond_a_SOURCES += daemon/server/web/assets.c daemon/server/web/assets.h

web_files = \
	daemon/server/web/index.html

EXTRA_DIST += $(web_files) build-aux/embed-web.sh
BUILT_SOURCES += daemon/server/web/assets.inc
CLEANFILES += daemon/server/web/assets.inc

daemon/server/web/assets.inc: build-aux/embed-web.sh $(web_files)
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(srcdir)/build-aux/embed-web.sh $(addprefix $(srcdir)/,$(web_files)) >$@.new
	$(AM_V_at)mv $@.new $@
