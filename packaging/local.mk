sysusersdir = $(prefix)/lib/sysusers.d
bashcompletiondir = $(datadir)/bash-completion/completions

systemdsystemunit_DATA = packaging/generated/vecmond.service
dist_systemdsystemunit_DATA = systemd/vecmond.socket
dist_sysusers_DATA = systemd/sysusers.d/vecmond.conf
bashcompletion_DATA = packaging/generated/vecmond
dist_pkgdata_SCRIPTS = packaging/slurm/slurm-epilog.sh

monitoringdir = $(docdir)/monitoring
dist_monitoring_DATA = \
	packaging/monitoring/alertmanager.yml \
	packaging/monitoring/profiles-parca.yml \
	packaging/monitoring/profiles.alloy \
	packaging/monitoring/prometheus.yml \
	packaging/monitoring/vecmond-alerts.yml \
	packaging/monitoring/vecmond-dashboard.json \
	packaging/monitoring/vecmond-job-dashboard.json \
	packaging/monitoring/vecmond-jobs-dashboard.json \
	packaging/monitoring/vecmond-rules.yml

CLEANFILES += $(systemdsystemunit_DATA) $(bashcompletion_DATA)
EXTRA_DIST += .dockerignore packaging/Containerfile packaging/debian packaging/kubernetes \
	packaging/rpm packaging/vecmond.bash systemd/vecmond.service

packaging/generated/vecmond.service: systemd/vecmond.service Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's|=/usr/bin/vecmond|=$(bindir)/vecmond|' $< >$@

# Bash looks a completion up by the command's name.
packaging/generated/vecmond: packaging/vecmond.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

# Both packages are built from the release tarball, into $(packages).
packages = $(abs_builddir)/packages
.PHONY: deb rpm

deb: dist
	rm -rf '$(packages)/deb' && $(MKDIR_P) '$(packages)/deb'
	tar -xf $(distdir).tar.gz -C '$(packages)/deb'
	cd '$(packages)/deb/$(distdir)' && cp -R packaging/debian . && \
		env -u MAKEFLAGS LINUX_SOURCE='$(LINUX_SOURCE)' dpkg-buildpackage --no-sign

rpm: dist
	rm -rf '$(packages)/rpm'
	env -u MAKEFLAGS rpmbuild --define '_topdir $(packages)/rpm' \
		$(if $(filter libperf/%,$(LDADD)),--define 'linux_source $(LINUX_SOURCE)') \
		$(RPMBUILD_FLAGS) -ta $(distdir).tar.gz
