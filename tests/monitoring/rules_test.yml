# For `promtool test rules`. The values are worked out by hand; a step of 60 is 1 a second.
rule_files: [../../packaging/monitoring/vecmond-rules.yml]
evaluation_interval: 1m

tests:
  # Both hosts have 2 cores of 2 CPUs and a peak of 16 or 32 FLOPs a cycle; a busy CPU runs 100
  # cycles a second. Host a keeps one CPU busy. Host b keeps four busy and has no sampler.
  - name: FLOPs, peak and coverage, at any detail
    interval: 1m
    input_series:
      - {series: 'vecmond_pmu_cores{job="v",instance="a",pmu="cpu"}', values: 2x10}
      - {series: 'vecmond_pmu_cores{job="v",instance="b",pmu="cpu"}', values: 2x10}
      - {series: 'vecmond_pmu_cpus{job="v",instance="a",pmu="cpu"}', values: 4x10}
      - {series: 'vecmond_pmu_cpus{job="v",instance="b",pmu="cpu"}', values: 4x10}
      - series: 'vecmond_peak_flops_per_cycle{job="v",instance="a",pmu="cpu",precision="f64"}'
        values: 16x10
      - series: 'vecmond_peak_flops_per_cycle{job="v",instance="a",pmu="cpu",precision="f32"}'
        values: 32x10
      - series: 'vecmond_peak_flops_per_cycle{job="v",instance="b",pmu="cpu",precision="f64"}'
        values: 16x10
      - series: 'vecmond_peak_flops_per_cycle{job="v",instance="b",pmu="cpu",precision="f32"}'
        values: 32x10
      - {series: 'vecmond_cycles_total{job="v",instance="a",cpu="0"}', values: 0+6000x10}
      - {series: 'vecmond_cycles_total{job="v",instance="b",socket="0"}', values: 0+24000x10}
      - series: 'vecmond_sampled_seconds_total{job="v",instance="a",cpu="0",class="fp_fma",width="256"}'
        values: 0+60x10
      - series: 'vecmond_flops_total{job="v",instance="a",cpu="0",precision="f64",width="256"}'
        values: 0+48000x10
      - series: 'vecmond_flops_total{job="v",instance="a",cpu="0",precision="f32",width="256"}'
        values: 0+48000x10
      - series: 'vecmond_flops_total{job="v",instance="b",socket="0",precision="unknown",width="unknown"}'
        values: 0+144000x10
      - series: 'vecmond_group_enabled_seconds_total{job="v",instance="a",cpu="0",group="x"}'
        values: 0+60x10
      - series: 'vecmond_group_running_seconds_total{job="v",instance="a",cpu="0",group="x"}'
        values: 0+15x10
      - series: 'vecmond_group_enabled_seconds_total{job="v",instance="a",cpu="0",group="y"}'
        values: 0+60x10
      - series: 'vecmond_group_running_seconds_total{job="v",instance="a",cpu="0",group="y"}'
        values: 0+45x10
    promql_expr_test:
      - expr: job:vecmond_flops:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{job="v"}', value: 4000}]
      - expr: instance:vecmond_peak_utilisation:ratio_rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{job="v",instance="a"}', value: 0.75} # 800 / 1600 + 800 / 3200
          - {labels: '{job="v",instance="b"}', value: 0.375} # 2400 / 6400
      - expr: job:vecmond_peak_utilisation:ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{job="v"}', value: 0.5}] # b has twice a's weight.
      - expr: job:vecmond_coverage:avg_min_ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{job="v"}', value: 0.25}]

  - name: the width mix leaves out unobserved time, and keeps a target's labels
    interval: 1m
    input_series:
      - series: 'vecmond_sampled_seconds_total{job="v",instance="a",dc="x",cpu="0",class="fp_fma",width="512"}'
        values: 0+45x10
      - series: 'vecmond_sampled_seconds_total{job="v",instance="a",dc="x",cpu="1",class="kernel",width="none"}'
        values: 0+15x10
      - series: 'vecmond_sampled_seconds_total{job="v",instance="b",class="non_vector",width="none"}'
        values: 0+60x10
      - series: 'vecmond_sampled_seconds_total{job="v",instance="c",class="unobserved",width="none"}'
        values: 0+120x10
      - series: 'vecmond_sampled_seconds_total{job="v",instance="idle",class="kernel",width="none"}'
        values: 7x10
    promql_expr_test:
      - expr: instance_width:vecmond_observed_seconds:ratio_rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{job="v",instance="a",dc="x",width="512"}', value: 0.75}
          - {labels: '{job="v",instance="a",dc="x",width="none"}', value: 0.25}
          - {labels: '{job="v",instance="b",width="none"}', value: 1}
      - expr: job_width:vecmond_observed_seconds:ratio_rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{job="v",width="512"}', value: 0.375}
          - {labels: '{job="v",width="none"}', value: 0.625}
      - expr: job:vecmond_observed:ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{job="v"}', value: 0.5}]

  # "sim" keeps two CPUs in improvable code for an hour on a, and one for two hours on b, where
  # vecmond restarts and commands are not named. "burst" keeps six there for ten minutes.
  - name: core-hours add up over hosts, commands and reasons, and outlast the work
    interval: 1m
    input_series:
      - series: 'vecmond_workload_improvable_seconds_total{job="v",instance="a",workload="sim",command="x",reason="scalar"}'
        values: 0x10 60+60x59 3600x10 stale
      - series: 'vecmond_workload_improvable_seconds_total{job="v",instance="a",workload="sim",command="y",reason="x87"}'
        values: 0x10 60+60x59 3600x10 stale
      - series: 'vecmond_workload_improvable_seconds_total{job="v",instance="b",workload="sim",reason="scalar"}'
        values: 0x10 60+60x61 60+60x57 3480x10 stale
      - series: 'vecmond_workload_improvable_seconds_total{job="v",instance="a",workload="burst",command="x",reason="spin"}'
        values: 0x10 360+360x9 3600x10 stale
    promql_expr_test:
      - expr: job_workload_command_reason:vecmond_improvable_seconds:rate5m + 0
        eval_time: 1h
        exp_samples:
          - {labels: '{job="v",workload="sim",command="x",reason="scalar"}', value: 1}
          - {labels: '{job="v",workload="sim",command="y",reason="x87"}', value: 1}
          - {labels: '{job="v",workload="sim",reason="scalar"}', value: 1}
      - expr: round(job_workload:vecmond_improvable_core_hours:sum1d, 0.001)
        eval_time: 3h
        exp_samples:
          - {labels: '{job="v",workload="sim"}', value: 4}
          - {labels: '{job="v",workload="burst"}', value: 1}

  - name: a host that counts its FLOPs adds no estimate to the fleet's
    interval: 1m
    input_series:
      - {series: 'vecmond_estimated_flops_total{job="v",instance="a",cpu="0",class="fp_add"}', values: 0+60x10}
      - {series: 'vecmond_estimated_flops_total{job="v",instance="a",cpu="1",class="fp_fma"}', values: 0+120x10}
      - {series: 'vecmond_estimated_flops_total{job="v",instance="b",cpu="0",class="fp_add"}', values: 0+600x10}
      - {series: 'vecmond_flops_total{job="v",instance="b",cpu="0"}', values: 0+600x10}
    promql_expr_test:
      - expr: job:vecmond_estimated_flops:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{job="v"}', value: 3}]
