# The tutorial's Prometheus. It scrapes one host, and often, so that the alert comes within seconds.
global:
  scrape_interval: 2s
  evaluation_interval: 2s

rule_files:
  - vecmond-rules.yml
  - vecmond-alerts.yml

scrape_configs:
  - job_name: vecmond
    static_configs:
      - targets: ["localhost:9465"]
