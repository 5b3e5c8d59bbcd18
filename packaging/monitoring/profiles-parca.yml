# Parca: add this to its configuration to scrape vecmond's profiles.
# profiles.alloy is the same for Pyroscope.
scrape_configs:
  - job_name: vecmond
    scrape_interval: 15s
    static_configs:
      - targets: ["node1.example.org:9465", "node2.example.org:9465"]
    # Profiles name files and functions, so a scraper on another host must log in.
    basic_auth:
      username: parca
      password_file: /etc/parca/vecmond-password
    # vecmond has only the CPU profile.
    profiling_config:
      pprof_config:
        process_cpu: {enabled: true, path: /debug/pprof/profile, delta: true}
        block: {enabled: false}
        goroutine: {enabled: false}
        memory: {enabled: false}
        mutex: {enabled: false}
