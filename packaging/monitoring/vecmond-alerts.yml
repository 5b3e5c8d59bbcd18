# Alerts. They need vecmond-rules.yml. Each has a section in runbook.md, in the documentation.
groups:
  # vecmond has already weighed the evidence, so these fire at once, with the finding's own labels
  # and severity. The series outlives its finding by five minutes, so a short job still alerts, and
  # last_over_time() bridges a failed scrape. `user`, `command` and `object` are there only if
  # Prometheus may see every process.
  - name: vecmond-findings
    rules:
      - alert: VecmondNaN
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="nan", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} is computing NaNs
          runbook: runbook.md#vecmondnan
          # For all seven. Change the start of the link if your hosts use TLS, or if `instance` is
          # not an address that a browser can reach.
          page: &page >-
            http://{{ $labels.instance }}/#
            {{- with $labels.job_id }}job={{ urlquery . }}
            {{- else }}kind={{ $labels.kind }}&workload={{ urlquery $labels.workload }}
            {{- with $labels.user }}&user={{ urlquery . }}{{ end }}
            {{- end }}

      - alert: VecmondInf
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="inf", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} is computing infinities
          runbook: runbook.md#vecmondinf
          page: *page

      - alert: VecmondDenormal
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="denormal", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} is slowed by subnormals
          runbook: runbook.md#vecmonddenormal
          page: *page

      - alert: VecmondDirtyUpper
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="dirty-upper", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} runs SSE code with dirty upper halves
          runbook: runbook.md#vecmonddirtyupper
          page: *page

      - alert: VecmondFpMode
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="fp-mode", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} has had its floating-point mode changed
          runbook: runbook.md#vecmondfpmode
          page: *page

      - alert: VecmondFallback
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="fallback", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} runs slower code than its CPU allows
          runbook: runbook.md#vecmondfallback
          page: *page

      - alert: VecmondAvx512
        expr: |
          last_over_time(
            vecmond_finding_last_seen_timestamp_seconds{kind="avx512", severity!="info"}[2m])
        annotations:
          summary: >-
            {{ with $labels.job_id }}Job {{ . }}{{ else }}{{ $labels.workload }}{{ end }}
            {{- with $labels.user }} of {{ . }}{{ end }}
            on {{ $labels.instance }} uses AVX-512 against policy
          runbook: runbook.md#vecmondavx512
          page: *page

  - name: vecmond-performance
    rules:
      # An assist takes about 150 cycles. A host that is nearly idle loses nothing.
      - alert: VecmondFpAssists
        expr: |
          150 * instance:vecmond_fp_assists_per_cycle:ratio_rate5m > 0.05
          and instance:vecmond_cycles:rate5m > 1e9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} spends about {{ $value | humanizePercentage }}
            of its cycles on floating-point assists
          runbook: runbook.md#vecmondfpassists

      - alert: VecmondLicenceThrottling
        expr: |
          instance:vecmond_licence_throttle:ratio_rate5m > 0.02
          and instance:vecmond_cycles:rate5m > 1e9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} spends {{ $value | humanizePercentage }}
            of its cycles waiting for a frequency licence
          runbook: runbook.md#vecmondlicencethrottling

      # The names that are left out stand for different programs on each host.
      - alert: VecmondUnlikePeers
        expr: |
          max without (use) (abs(instance_workload_use:vecmond_peer_gap:ratio_rate5m{
            workload!~"host|other|unknown|cgroup|container|slurm|pbs.*|(session|run)[.]scope|user.*"})) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Vector use of {{ $labels.workload }} on {{ $labels.instance }} differs from
            that on its peers by {{ $value | humanizePercentage }} of its time
          runbook: runbook.md#vecmondunlikepeers

  # What no host can see alone. Each pod is a job of its own, so these leave pods out or never
  # apply to them.
  - name: vecmond-jobs-across-hosts
    rules:
      # On each host, vecmond must say that no process of the job works, and no rank may have gone
      # to sleep. One host that does more, or that has fallen silent, keeps this quiet. vecmond says
      # so after two minutes, which with those of `for` make fifteen.
      - alert: VecmondJobHung
        expr: |
          count by (job, cluster, workload, job_id, user) (
            instance_job_id:vecmond_job_sleeping_cores:rate5m{job_id!~".*/.*"})
          unless on (job, cluster, job_id) (
            instance_job_id:vecmond_job_busy:max_ratio_rate5m
            unless on (job, instance, job_id, started) (
              instance_job_id:vecmond_job_sleeping_cores:rate5m < 0.5
              and on (job, instance, job_id, started)
                last_over_time(vecmond_job_status_timestamp_seconds{only_waits="yes"}[90s])
              and ignoring (activity)
                instance_job_id_activity:vecmond_job_seconds:rate5m{activity="waiting"} > 0.5))
          and on (job, cluster, job_id)
            sum by (job, cluster, job_id) (
              last_over_time(vecmond_job_seconds_total{activity=~"vector|other"}[90s])) > 60
        for: 13m
        labels: {severity: warning}
        annotations:
          summary: >-
            Job {{ $labels.job_id }}{{ with $labels.user }} of {{ . }}{{ end }}
            has only waited for 15 minutes, on every one of its hosts
          runbook: runbook.md#vecmondjobhung

      # It takes three comparable hosts to say which is the odd one. A slow host spends at least as
      # long in vector code as the others; one that does I/O or coordinates spends less. The fault
      # is the host's, so `user` is dropped and the owner gets no mail.
      - alert: VecmondSlowHost
        expr: |
          max without (user, started, source, width) (
            instance_job_id:vecmond_job_flops_per_vector_second:ratio_rate5m
            / on (job, cluster, job_id, source, microarch, width) group_left () (
              quantile by (job, cluster, job_id, source, microarch, width) (
                0.5, instance_job_id:vecmond_job_flops_per_vector_second:ratio_rate5m)
              and
              count by (job, cluster, job_id, source, microarch, width) (
                instance_job_id:vecmond_job_flops_per_vector_second:ratio_rate5m) >= 3)
          ) < 0.5
          and on (job, instance, job_id) (
            instance_job_id_activity:vecmond_job_seconds:rate5m{activity="vector"} > 0.5
            >= on (job, cluster, job_id) group_left ()
            0.9 * quantile by (job, cluster, job_id) (
              0.5, instance_job_id_activity:vecmond_job_seconds:rate5m{activity="vector"}))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} computes job {{ $labels.job_id }} at
            {{ $value | humanizePercentage }} of the speed of its other hosts
          runbook: runbook.md#vecmondslowhost

  - name: vecmond-health
    rules:
      # Remembers that a source once worked, without a query over days of samples.
      - record: instance_source:vecmond_source_up:last_timestamp_seconds
        expr: |
          time() * (vecmond_source_up == 1)
          or (last_over_time(instance_source:vecmond_source_up:last_timestamp_seconds[6h])
              and vecmond_source_up)

      - alert: VecmondDown
        expr: up{job=~"vecmond.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            vecmond on {{ $labels.instance }} cannot be scraped
          runbook: runbook.md#vecmonddown

      # A virtual machine that never had counters stays quiet.
      - alert: VecmondSourceDown
        expr: |
          vecmond_source_up == 0
          and time() - instance_source:vecmond_source_up:last_timestamp_seconds < 7 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The source {{ $labels.source }} on {{ $labels.instance }} has stopped working
          runbook: runbook.md#vecmondsourcedown

      # Registers need no PMU, so they should work everywhere.
      - alert: VecmondNotSampling
        expr: |
          vecmond_source_up{source="registers"} == 0
          unless time() - instance_source:vecmond_source_up:last_timestamp_seconds < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            vecmond on {{ $labels.instance }} captures no registers, so faults there go unseen
          runbook: runbook.md#vecmondnotsampling

      - alert: VecmondLowCoverage
        expr: instance:vecmond_coverage:min_ratio_rate5m < 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Some events on {{ $labels.instance }} are counted only
            {{ $value | humanizePercentage }} of the time
          runbook: runbook.md#vecmondlowcoverage

      - alert: VecmondUnobserved
        expr: |
          instance:vecmond_observed:ratio_rate5m < 0.5
          and instance:vecmond_sampled_seconds:rate5m > 0.5
        for: 1h
        labels: {severity: info}
        annotations:
          summary: >-
            Only {{ $value | humanizePercentage }} of the busy time on {{ $labels.instance }}
            can be sampled
          runbook: runbook.md#vecmondunobserved

      - alert: VecmondFindingsDropped
        expr: increase(vecmond_overflows_total{limit="findings"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            vecmond on {{ $labels.instance }} has had no room for a finding, which raised no alert
          runbook: runbook.md#vecmondfindingsdropped

      - alert: VecmondReloadFailed
        expr: vecmond_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            vecmond on {{ $labels.instance }} refused its new settings, and may not start with them
          runbook: runbook.md#vecmondreloadfailed

      - alert: VecmondStateFailing
        expr: vecmond_state_ok == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: >-
            vecmond on {{ $labels.instance }} cannot keep its baselines across a restart
          runbook: runbook.md#vecmondstatefailing
