monitoringdir = $(docdir)/monitoring
dist_monitoring_DATA = \
	packaging/monitoring/prometheus.yml \
	packaging/monitoring/vecmond-alerts.yml \
	packaging/monitoring/vecmond-dashboard.json \
	packaging/monitoring/vecmond-rules.yml

dist_doc_DATA += docs/fleet.md docs/runbook.md
EXTRA_DIST += tests/monitoring
