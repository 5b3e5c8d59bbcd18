# For `promtool test rules`. Each alert fires for the host "bad", and for none of its neighbours.
rule_files:
  - ../../packaging/monitoring/vecmond-rules.yml
  - ../../packaging/monitoring/vecmond-alerts.yml
evaluation_interval: 1m

tests:
  - name: findings alert from warning up, outlast a failed scrape, and end
    interval: 1m
    input_series:
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="nan",severity="critical"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="inf",severity="warning"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="denormal",severity="warning"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="dirty-upper",severity="warning"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="fp-mode",severity="warning"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="fallback",severity="warning"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="bad",workload="w",kind="avx512",severity="warning"}'
        values: _ _ 1 1 stale 1 1 stale
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="nan",severity="info"}'
        values: 1x10
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="inf",severity="info"}'
        values: 1x10
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="denormal",severity="info"}'
        values: 1x10
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="dirty-upper",severity="info"}'
        values: 1x10
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="fp-mode",severity="info"}'
        values: 1x10
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="fallback",severity="info"}'
        values: 1x10
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="good",workload="w",kind="avx512",severity="info"}'
        values: 1x10
    alert_rule_test:
      - alertname: VecmondNaN
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: nan, severity: critical}
            exp_annotations:
              summary: w on bad is computing NaNs
              runbook: runbook.md#vecmondnan
              page: http://bad/#kind=nan&workload=w
      - {alertname: VecmondNaN, eval_time: 9m, exp_alerts: []}
      - alertname: VecmondInf
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: inf, severity: warning}
            exp_annotations:
              summary: w on bad is computing infinities
              runbook: runbook.md#vecmondinf
              page: http://bad/#kind=inf&workload=w
      - {alertname: VecmondInf, eval_time: 9m, exp_alerts: []}
      - alertname: VecmondDenormal
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: denormal, severity: warning}
            exp_annotations:
              summary: w on bad is slowed by subnormals
              runbook: runbook.md#vecmonddenormal
              page: http://bad/#kind=denormal&workload=w
      - {alertname: VecmondDenormal, eval_time: 9m, exp_alerts: []}
      - alertname: VecmondDirtyUpper
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: dirty-upper, severity: warning}
            exp_annotations:
              summary: w on bad runs SSE code with dirty upper halves
              runbook: runbook.md#vecmonddirtyupper
              page: http://bad/#kind=dirty-upper&workload=w
      - {alertname: VecmondDirtyUpper, eval_time: 9m, exp_alerts: []}
      - alertname: VecmondFpMode
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: fp-mode, severity: warning}
            exp_annotations:
              summary: w on bad has had its floating-point mode changed
              runbook: runbook.md#vecmondfpmode
              page: http://bad/#kind=fp-mode&workload=w
      - {alertname: VecmondFpMode, eval_time: 9m, exp_alerts: []}
      - alertname: VecmondFallback
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: fallback, severity: warning}
            exp_annotations:
              summary: w on bad runs slower code than its CPU allows
              runbook: runbook.md#vecmondfallback
              page: http://bad/#kind=fallback&workload=w
      - {alertname: VecmondFallback, eval_time: 9m, exp_alerts: []}
      - alertname: VecmondAvx512
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: bad, workload: w, kind: avx512, severity: warning}
            exp_annotations:
              summary: w on bad uses AVX-512 against policy
              runbook: runbook.md#vecmondavx512
              page: http://bad/#kind=avx512&workload=w
      - {alertname: VecmondAvx512, eval_time: 9m, exp_alerts: []}

  - name: a finding names its job and links to it, and names its user where the scraper may see that
    interval: 1m
    input_series:
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="a",workload="slurm",job_id="81",user="ann",kind="nan",severity="critical"}'
        values: 1x3
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="b",workload="prod/web",job_id="prod/web-0",kind="nan",severity="critical"}'
        values: 1x3
      - series: 'vecmond_finding_last_seen_timestamp_seconds{instance="c",workload="r&d #1",user="ann",kind="nan",severity="critical"}'
        values: 1x3
    alert_rule_test:
      - alertname: VecmondNaN
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, workload: slurm, job_id: "81", user: ann, kind: nan, severity: critical}
            exp_annotations:
              summary: Job 81 of ann on a is computing NaNs
              runbook: runbook.md#vecmondnan
              page: http://a/#job=81
          - exp_labels: {instance: b, workload: prod/web, job_id: prod/web-0, kind: nan, severity: critical}
            exp_annotations:
              summary: Job prod/web-0 on b is computing NaNs
              runbook: runbook.md#vecmondnan
              page: http://b/#job=prod%2Fweb-0
          - exp_labels: {instance: c, workload: "r&d #1", user: ann, kind: nan, severity: critical}
            exp_annotations:
              summary: "r&d #1 of ann on c is computing NaNs"
              runbook: runbook.md#vecmondnan
              page: http://c/#kind=nan&workload=r%26d+%231&user=ann

  - name: a dropped finding alerts, and another full table does not
    interval: 1m
    input_series:
      - {series: 'vecmond_overflows_total{instance="bad",limit="findings"}', values: 0x4 1x30}
      - {series: 'vecmond_overflows_total{instance="good",limit="findings"}', values: 3x35}
      - {series: 'vecmond_overflows_total{instance="good",limit="label_sets"}', values: 0+9x35}
    alert_rule_test:
      - alertname: VecmondFindingsDropped
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, limit: findings, severity: warning}
            exp_annotations:
              summary: vecmond on bad has had no room for a finding, which raised no alert
              runbook: runbook.md#vecmondfindingsdropped
      - {alertname: VecmondFindingsDropped, eval_time: 25m, exp_alerts: []}

  - name: assists and throttling matter on a busy host
    interval: 1m
    input_series:
      - {series: 'vecmond_cycles_total{instance="bad",cpu="0"}', values: 0+120e9x30}
      - {series: 'vecmond_cycles_total{instance="good",cpu="0"}', values: 0+120e9x30}
      - {series: 'vecmond_cycles_total{instance="idle",cpu="0"}', values: 0+6e9x30}
      - {series: 'vecmond_fp_assists_total{instance="bad",cpu="0"}', values: 0+160e6x30}
      - {series: 'vecmond_fp_assists_total{instance="good",cpu="0"}', values: 0+30e6x30}
      - {series: 'vecmond_fp_assists_total{instance="idle",cpu="0"}', values: 0+8e6x30}
      - {series: 'vecmond_licence_throttle_cycles_total{instance="bad",cpu="0"}', values: 0+6e9x30}
      - {series: 'vecmond_licence_throttle_cycles_total{instance="good",cpu="0"}', values: 0+1e9x30}
      - {series: 'vecmond_licence_throttle_cycles_total{instance="idle",cpu="0"}', values: 0+1e9x30}
      - {series: 'vecmond_pmu_cores{instance="bad",pmu="cpu"}', values: 1x30}
      - {series: 'vecmond_pmu_cores{instance="good",pmu="cpu"}', values: 1x30}
      - {series: 'vecmond_pmu_cores{instance="idle",pmu="cpu"}', values: 1x30}
      - {series: 'vecmond_pmu_cpus{instance="bad",pmu="cpu"}', values: 1x30}
      - {series: 'vecmond_pmu_cpus{instance="good",pmu="cpu"}', values: 1x30}
      - {series: 'vecmond_pmu_cpus{instance="idle",pmu="cpu"}', values: 1x30}
    alert_rule_test:
      - {alertname: VecmondFpAssists, eval_time: 10m, exp_alerts: []}
      - alertname: VecmondFpAssists
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad spends about 20% of its cycles on floating-point assists
              runbook: runbook.md#vecmondfpassists
      - {alertname: VecmondLicenceThrottling, eval_time: 10m, exp_alerts: []}
      - alertname: VecmondLicenceThrottling
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad spends 5% of its cycles waiting for a frequency licence
              runbook: runbook.md#vecmondlicencethrottling

  - name: a host is compared with busy peers of its own microarchitecture
    interval: 1m
    input_series:
      - {series: 'vecmond_host_info{job="v",instance="bad",microarch="skx"}', values: 1x45}
      - {series: 'vecmond_host_info{job="v",instance="a",microarch="skx"}', values: 1x45}
      - {series: 'vecmond_host_info{job="v",instance="b",microarch="skx"}', values: 1x45}
      - {series: 'vecmond_host_info{job="v",instance="idle",microarch="skx"}', values: 1x45}
      - {series: 'vecmond_host_info{job="v",instance="arm",microarch="n1"}', values: 1x45}
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="bad",workload="w",width="128"}'
        values: 0+60x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="a",workload="w",width="256"}'
        values: 0+45x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="a",workload="w",width="128"}'
        values: 0+15x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="b",workload="w",width="256"}'
        values: 0+45x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="b",workload="w",width="128"}'
        values: 0+15x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="idle",workload="w",width="none"}'
        values: 0+6x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="arm",workload="w",width="128"}'
        values: 0+60x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="a",workload="pair",width="512"}'
        values: 0+60x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="b",workload="pair",width="none"}'
        values: 0+60x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="a",workload="slurm",width="512"}'
        values: 0+60x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="b",workload="slurm",width="none"}'
        values: 0+60x45
      - series: 'vecmond_workload_sampled_seconds_total{job="v",instance="bad",workload="slurm",width="none"}'
        values: 0+60x45
    alert_rule_test:
      - {alertname: VecmondUnlikePeers, eval_time: 20m, exp_alerts: []}
      - alertname: VecmondUnlikePeers
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, job: v, workload: w, microarch: skx, severity: warning}
            exp_annotations:
              summary: Vector use of w on bad differs from that on its peers by 75% of its time
              runbook: runbook.md#vecmondunlikepeers

  - name: a source alerts if it once worked, however long it stays down, and ends when it recovers
    interval: 1m
    input_series:
      - {series: 'vecmond_source_up{instance="bad",source="counters"}', values: 1x10 0x500 1x10}
      - {series: 'vecmond_source_up{instance="no-pmu",source="counters"}', values: 0x520}
      - {series: 'vecmond_source_up{instance="blip",source="registers"}', values: 1x15 0 0 1x500}
    alert_rule_test:
      - {alertname: VecmondSourceDown, eval_time: 14m, exp_alerts: []}
      - alertname: VecmondSourceDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {instance: bad, source: counters, severity: warning}
            exp_annotations:
              summary: The source counters on bad has stopped working
              runbook: runbook.md#vecmondsourcedown
      - alertname: VecmondSourceDown
        eval_time: 8h
        exp_alerts:
          - exp_labels: {instance: bad, source: counters, severity: warning}
            exp_annotations:
              summary: The source counters on bad has stopped working
              runbook: runbook.md#vecmondsourcedown
      - {alertname: VecmondSourceDown, eval_time: 515m, exp_alerts: []}
      - {alertname: VecmondNotSampling, eval_time: 8h, exp_alerts: []}

  - name: registers that never worked alert, and those that did are left to VecmondSourceDown
    interval: 1m
    input_series:
      - {series: 'vecmond_source_up{instance="bad",source="registers"}', values: 0x30}
      - {series: 'vecmond_source_up{instance="stopped",source="registers"}', values: 1 0x30}
      - {series: 'vecmond_source_up{instance="good",source="registers"}', values: 1x30}
    alert_rule_test:
      - {alertname: VecmondNotSampling, eval_time: 10m, exp_alerts: []}
      - alertname: VecmondNotSampling
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, source: registers, severity: warning}
            exp_annotations:
              summary: vecmond on bad captures no registers, so faults there go unseen
              runbook: runbook.md#vecmondnotsampling

  - name: plain multiplexing is not low coverage
    interval: 1m
    input_series:
      - series: 'vecmond_group_enabled_seconds_total{instance="bad",cpu="0",group="g"}'
        values: 0+100x45
      - series: 'vecmond_group_running_seconds_total{instance="bad",cpu="0",group="g"}'
        values: 0+2x45
      - series: 'vecmond_group_enabled_seconds_total{instance="good",cpu="0",group="g"}'
        values: 0+100x45
      - series: 'vecmond_group_running_seconds_total{instance="good",cpu="0",group="g"}'
        values: 0+12x45
    alert_rule_test:
      - {alertname: VecmondLowCoverage, eval_time: 20m, exp_alerts: []}
      - alertname: VecmondLowCoverage
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Some events on bad are counted only 2% of the time
              runbook: runbook.md#vecmondlowcoverage

  - name: unobserved time matters on a busy host
    interval: 1m
    input_series:
      - series: 'vecmond_sampled_seconds_total{instance="bad",class="unobserved"}'
        values: 0+45x70
      - {series: 'vecmond_sampled_seconds_total{instance="bad",class="kernel"}', values: 0+15x70}
      - series: 'vecmond_sampled_seconds_total{instance="good",class="unobserved"}'
        values: 0+15x70
      - {series: 'vecmond_sampled_seconds_total{instance="good",class="kernel"}', values: 0+45x70}
      - series: 'vecmond_sampled_seconds_total{instance="idle",class="unobserved"}'
        values: 0+3x70
    alert_rule_test:
      - {alertname: VecmondUnobserved, eval_time: 30m, exp_alerts: []}
      - alertname: VecmondUnobserved
        eval_time: 70m
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations:
              summary: Only 25% of the busy time on bad can be sampled
              runbook: runbook.md#vecmondunobserved

  - name: the daemon's own health
    interval: 1m
    input_series:
      - {series: 'up{job="vecmond",instance="bad"}', values: 1 0x70}
      - {series: 'up{job="vecmond",instance="good"}', values: 1x70}
      - {series: 'up{job="node",instance="other"}', values: 0x70}
      - {series: 'vecmond_config_last_reload_successful{instance="bad"}', values: 1 0x70}
      - {series: 'vecmond_config_last_reload_successful{instance="good"}', values: 1x8 0 1x60}
      - {series: 'vecmond_state_ok{instance="bad"}', values: 1 0x70}
      - {series: 'vecmond_state_ok{instance="good"}', values: 1x8 0 1x60}
    alert_rule_test:
      - {alertname: VecmondDown, eval_time: 3m, exp_alerts: []}
      - alertname: VecmondDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, job: vecmond, severity: warning}
            exp_annotations:
              summary: vecmond on bad cannot be scraped
              runbook: runbook.md#vecmonddown
      - {alertname: VecmondReloadFailed, eval_time: 3m, exp_alerts: []}
      - alertname: VecmondReloadFailed
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: vecmond on bad refused its new settings, and may not start with them
              runbook: runbook.md#vecmondreloadfailed
      - {alertname: VecmondStateFailing, eval_time: 30m, exp_alerts: []}
      - alertname: VecmondStateFailing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations:
              summary: vecmond on bad cannot keep its baselines across a restart
              runbook: runbook.md#vecmondstatefailing
