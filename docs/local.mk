dist_man_MANS = docs/vecmond.8 docs/vecmond.conf.5

# Installed as they lie in the source, so that the links between them and the README hold.
manualdir = $(docdir)/docs
dist_manual_DATA = \
	docs/account.md \
	docs/api.md \
	docs/architecture.md \
	docs/counters.md \
	docs/events.md \
	docs/findings.md \
	docs/fleet.md \
	docs/flops.md \
	docs/hardware.md \
	docs/install.md \
	docs/instructions.md \
	docs/jobs.md \
	docs/measurements.md \
	docs/metrics.md \
	docs/origin.md \
	docs/page.png \
	docs/rules.md \
	docs/runbook.md \
	docs/sampling.md \
	docs/security.md \
	docs/speed.md \
	docs/stacks.md \
	docs/stat.md \
	docs/terms.md \
	docs/tutorial.md \
	docs/views.md

examplesdir = $(manualdir)/examples
dist_examples_DATA = docs/examples/heat.c docs/examples/one-host.yml
