# Scrapes a fleet of vecmond hosts and alerts on it. Merge it into your own prometheus.yml, with the
# two rule files beside that. fleet.md in the documentation has the steps.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - vecmond-rules.yml
  - vecmond-alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

scrape_configs:
  # VecmondDown looks for a job whose name starts with vecmond. Hosts of one job are peers.
  - job_name: vecmond
    static_configs:
      - targets: ["localhost:9465"]

    # With TLS and a password. Only then are users, commands and files named to another host:
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/vecmond-ca.pem
    # basic_auth:
    #   username: prometheus
    #   password_file: /etc/prometheus/vecmond-password

    # For the DaemonSet, in place of static_configs:
    # kubernetes_sd_configs:
    #   - role: pod
    #     namespaces:
    #       names: [vecmond]
    # relabel_configs:
    #   - source_labels: [__meta_kubernetes_pod_node_name]
    #     target_label: instance
