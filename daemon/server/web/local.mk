libvecmond_a_SOURCES += daemon/server/web/assets.c daemon/server/web/assets.h

web_files = \
	daemon/server/web/access.js \
	daemon/server/web/account.js \
	daemon/server/web/api.js \
	daemon/server/web/chart.js \
	daemon/server/web/code.js \
	daemon/server/web/dom.js \
	daemon/server/web/feed.js \
	daemon/server/web/figures.css \
	daemon/server/web/findings.js \
	daemon/server/web/flame.js \
	daemon/server/web/format.js \
	daemon/server/web/heat-map.js \
	daemon/server/web/history.js \
	daemon/server/web/icon.svg \
	daemon/server/web/index.html \
	daemon/server/web/jobs.js \
	daemon/server/web/kinds.js \
	daemon/server/web/links.js \
	daemon/server/web/main.js \
	daemon/server/web/mix.js \
	daemon/server/web/opportunities.js \
	daemon/server/web/overview.js \
	daemon/server/web/page.css \
	daemon/server/web/pprof.js \
	daemon/server/web/rates.js \
	daemon/server/web/roofline.js \
	daemon/server/web/rows.js \
	daemon/server/web/sources.js \
	daemon/server/web/table.js \
	daemon/server/web/theme.css \
	daemon/server/web/widgets.js

EXTRA_DIST += $(web_files) build-aux/embed-web.sh build-aux/lint-web.sh \
	daemon/server/web/eslintrc.json daemon/server/web/tsconfig.json
BUILT_SOURCES += daemon/server/web/assets.inc
CLEANFILES += daemon/server/web/assets.inc

daemon/server/web/assets.inc: build-aux/embed-web.sh $(web_files)
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(srcdir)/build-aux/embed-web.sh $(addprefix $(srcdir)/,$(web_files)) >$@.new
	$(AM_V_at)mv $@.new $@
