# Recording rules, which the alerts and the dashboard build on. They work at every
# `[counters] detail`, and the instance rules keep the labels that you give your targets.
groups:
  - name: vecmond-hosts
    rules:
      # From samples, on every host. Seconds per second are busy CPUs.
      - record: instance_class_width:vecmond_sampled_seconds:rate5m
        expr: sum without (cpu, core, socket) (rate(vecmond_sampled_seconds_total[5m]))

      - record: job_class_width:vecmond_sampled_seconds:rate5m
        expr: sum by (job, class, width) (instance_class_width:vecmond_sampled_seconds:rate5m)

      - record: instance:vecmond_sampled_seconds:rate5m
        expr: sum without (class, width) (instance_class_width:vecmond_sampled_seconds:rate5m)

      - record: instance:vecmond_observed_seconds:rate5m
        expr: |
          sum without (class, width) (
            instance_class_width:vecmond_sampled_seconds:rate5m{class!="unobserved"})
          or 0 * instance:vecmond_sampled_seconds:rate5m

      # The share of busy time that could be sampled.
      - record: instance:vecmond_observed:ratio_rate5m
        expr: |
          instance:vecmond_observed_seconds:rate5m / (instance:vecmond_sampled_seconds:rate5m > 0)

      - record: job:vecmond_observed:ratio_rate5m
        expr: |
          sum by (job) (instance:vecmond_observed_seconds:rate5m)
          / (sum by (job) (instance:vecmond_sampled_seconds:rate5m) > 0)

      # The width mix: shares of the time that could be sampled.
      - record: instance_width:vecmond_observed_seconds:ratio_rate5m
        expr: |
          sum without (class) (
            instance_class_width:vecmond_sampled_seconds:rate5m{class!="unobserved"})
          / ignoring (width) group_left () (instance:vecmond_observed_seconds:rate5m > 0)

      - record: job_width:vecmond_observed_seconds:ratio_rate5m
        expr: |
          sum by (job, width) (job_class_width:vecmond_sampled_seconds:rate5m{class!="unobserved"})
          / on (job) group_left () (sum by (job) (instance:vecmond_observed_seconds:rate5m) > 0)

      - record: instance_class:vecmond_estimated_flops:rate5m
        expr: sum without (cpu, core, socket) (rate(vecmond_estimated_flops_total[5m]))

      # Only of the hosts that do not count FLOPs, so that it can be added to job:vecmond_flops:rate5m.
      - record: job:vecmond_estimated_flops:rate5m
        expr: |
          sum by (job) (
            instance_class:vecmond_estimated_flops:rate5m unless on (job, instance) vecmond_flops_total)

      # The rest of this group is from counters, and needs a PMU but for the coverage.
      - record: instance_precision_width:vecmond_flops:rate5m
        expr: sum without (cpu, core, socket) (rate(vecmond_flops_total[5m]))

      - record: instance:vecmond_flops:rate5m
        expr: sum without (precision, width) (instance_precision_width:vecmond_flops:rate5m)

      - record: job:vecmond_flops:rate5m
        expr: sum by (job) (instance:vecmond_flops:rate5m)

      - record: instance:vecmond_cycles:rate5m
        expr: sum without (cpu, core, socket) (rate(vecmond_cycles_total[5m]))

      # SMT siblings each count the cycles of the one core that they share. Linux fills idle cores
      # first, so siblings overlap only once more CPUs are busy than there are cores. Without the
      # sampler's busy time, they are taken to overlap always.
      - record: instance:vecmond_core_cycles:rate5m
        expr: |
          instance:vecmond_cycles:rate5m * clamp_max(
            sum without (pmu) (vecmond_pmu_cores) / (
                 instance:vecmond_sampled_seconds:rate5m > 0
              or sum without (pmu) (vecmond_pmu_cpus)), 1)

      # What the cores could have done in the cycles that they ran. The kinds of core in a hybrid
      # host are taken to be equally busy.
      - record: instance_precision:vecmond_peak_flops:rate5m
        expr: |
          sum without (pmu) (
            vecmond_peak_flops_per_cycle * ignoring (precision) group_left vecmond_pmu_cores)
          * ignoring (precision) group_left ()
          (instance:vecmond_core_cycles:rate5m / sum without (pmu) (vecmond_pmu_cores))

      # Operations of another or of unknown precision count as single precision. On a CPU that
      # cannot tell, double-precision work therefore reads half of its true share.
      - record: instance:vecmond_peak_utilisation:ratio_rate5m
        expr: |
          sum without (precision) (
            sum without (width) (instance_precision_width:vecmond_flops:rate5m{precision="f64"})
            / (instance_precision:vecmond_peak_flops:rate5m > 0)
            or
            sum without (width) (instance_precision_width:vecmond_flops:rate5m{precision!="f64"})
            / ignoring (precision) group_left ()
            (instance_precision:vecmond_peak_flops:rate5m{precision="f32"} > 0))

      - record: job:vecmond_peak_utilisation:ratio_rate5m
        expr: |
          sum by (job) (
            instance:vecmond_peak_utilisation:ratio_rate5m
            * ignoring (precision) instance_precision:vecmond_peak_flops:rate5m{precision="f64"})
          /
          sum by (job) (
            instance_precision:vecmond_peak_flops:rate5m{precision="f64"}
            and ignoring (precision) instance:vecmond_peak_utilisation:ratio_rate5m)

      # The share of the time in which a group of events had counters to count on.
      - record: instance_group:vecmond_coverage:ratio_rate5m
        expr: |
          sum without (cpu, core, socket) (rate(vecmond_group_running_seconds_total[5m]))
          /
          (sum without (cpu, core, socket) (rate(vecmond_group_enabled_seconds_total[5m])) > 0)

      - record: instance:vecmond_coverage:min_ratio_rate5m
        expr: min without (group) (instance_group:vecmond_coverage:ratio_rate5m)

      - record: job:vecmond_coverage:avg_min_ratio_rate5m
        expr: avg by (job) (instance:vecmond_coverage:min_ratio_rate5m)

      - record: instance:vecmond_fp_assists_per_cycle:ratio_rate5m
        expr: |
          sum without (cpu, core, socket) (rate(vecmond_fp_assists_total[5m]))
          / (instance:vecmond_cycles:rate5m > 0)

      - record: instance:vecmond_licence_throttle:ratio_rate5m
        expr: |
          sum without (cpu, core, socket) (rate(vecmond_licence_throttle_cycles_total[5m]))
          / (instance:vecmond_core_cycles:rate5m > 0)

  # Time in code that has a known faster form. It is time spent, not time that a fix would save.
  # All of a scheduler's jobs are one workload, so `command` is kept where Prometheus is given it.
  - name: vecmond-improvable
    rules:
      # A series starts when the slow code is found, with the time that it has taken until then.
      # rate() never sees that first step, so this subtracts the value of five minutes ago. If there
      # was none, though the host was scraped then, all of the value is new. So it is after a restart.
      - record: job_workload_command_reason:vecmond_improvable_seconds:rate5m
        expr: |
          sum by (job, workload, command, reason) (
              last_over_time(vecmond_workload_improvable_seconds_total[5m])
              - last_over_time(vecmond_workload_improvable_seconds_total[5m] offset 5m) >= 0
            or
              last_over_time(vecmond_workload_improvable_seconds_total[5m])
              and on (job, instance) last_over_time(vecmond_build_info[5m] offset 5m)
            or
              increase(vecmond_workload_improvable_seconds_total[5m])
          ) / 300

  # These read a whole day, so they run less often.
  - name: vecmond-improvable-day
    interval: 2m
    rules:
      # The hundred jobs that have most. What a job had a day ago is taken off.
      - record: job_id:vecmond_job_improvable_core_hours:sum1d
        expr: |
          topk by (job) (100, sum by (job, cluster, workload, job_id) (
              max without (user) (last_over_time(vecmond_job_improvable_seconds_total[1d]))
              - max without (user) (last_over_time(vecmond_job_improvable_seconds_total[1h] offset 1d))
            or
              max without (user) (last_over_time(vecmond_job_improvable_seconds_total[1d]))
          ) > 0) / 3600

      # Those jobs, and a row without `job_id` for the rest of each workload. That comes from
      # five-minute rates laid end to end, each worth a twelfth of an hour.
      - record: job_workload:vecmond_improvable_core_hours:sum1d
        expr: |
          job_id:vecmond_job_improvable_core_hours:sum1d
          or
            clamp_min(
              sum by (job, workload) (sum_over_time(
                job_workload_command_reason:vecmond_improvable_seconds:rate5m[1d:5m])) / 12
              - sum by (job, workload) (job_id:vecmond_job_improvable_core_hours:sum1d), 0)
          or
            sum by (job, workload) (sum_over_time(
              job_workload_command_reason:vecmond_improvable_seconds:rate5m[1d:5m])) / 12

  # The jobs that run now, on each host. A job's totals can step back, when time turns out to have
  # been waiting or vecmond restarts from its stored state. rate() would take that for a start from
  # zero, so these use delta().
  - name: vecmond-jobs
    rules:
      # The runs that have not ended. On a job of many hosts some scrape often fails, and that must
      # not make an alert start over.
      - record: instance_job_id:vecmond_job_running:group
        expr: |
          group by (job, cluster, instance, job_id, started, user) (
            last_over_time(vecmond_job_status_timestamp_seconds{ended=""}[90s]))
          unless on (job, instance, job_id, started)
            last_over_time(vecmond_job_status_timestamp_seconds{ended!=""}[15m])

      # Seconds per second are cores.
      - record: instance_job_id_activity:vecmond_job_seconds:rate5m
        expr: |
          clamp_min(delta(vecmond_job_seconds_total[5m]), 0) / 300
          and on (job, instance, job_id, started, user) instance_job_id:vecmond_job_running:group

      - record: instance_job_id:vecmond_job_flops:rate5m
        expr: |
          clamp_min(delta(vecmond_job_flops_total[5m]), 0) / 300
          and on (job, instance, job_id, started, user) instance_job_id:vecmond_job_running:group

      # The largest share of its cores that a job has kept busy on a host. It lasts until the host
      # says that the job has ended, or no host runs it, so it also remembers hosts that fall silent.
      - record: instance_job_id:vecmond_job_busy:max_ratio_rate5m
        expr: |
          max without (user, activity) (
              sum without (activity) (
                instance_job_id_activity:vecmond_job_seconds:rate5m{activity!="idle"})
              / (sum without (activity) (instance_job_id_activity:vecmond_job_seconds:rate5m) > 0)
            or
              label_replace(last_over_time(instance_job_id:vecmond_job_busy:max_ratio_rate5m[10m]),
                            "activity", "earlier", "", ""))
          and on (job, cluster, job_id) instance_job_id:vecmond_job_running:group
          unless on (job, instance, job_id, started)
            last_over_time(vecmond_job_status_timestamp_seconds{ended!=""}[15m])

      # The cores that were once busy and are now idle, as that of a rank is while it sleeps in a
      # write. A job that has no cores of its own has no idle time, and so no series here.
      - record: instance_job_id:vecmond_job_sleeping_cores:rate5m
        expr: |
          instance_job_id_activity:vecmond_job_seconds:rate5m{activity="idle"}
          - ignoring (activity) (
            sum without (activity) (instance_job_id_activity:vecmond_job_seconds:rate5m)
            * ignoring (user) group_left () (1 - instance_job_id:vecmond_job_busy:max_ratio_rate5m))

      # FLOP/s for each core in vector code, which waiting does not lower. Hosts are comparable if
      # they have the same vector unit, and do most of their arithmetic at the same width.
      - record: instance_job_id:vecmond_job_flops_per_vector_second:ratio_rate5m
        expr: |
          instance_job_id:vecmond_job_flops:rate5m
          / ignoring (activity, source) group_left ()
            (instance_job_id_activity:vecmond_job_seconds:rate5m{activity="vector"} > 0.1)
          * on (job, instance) group_left (microarch)
            group by (job, instance, microarch) (last_over_time(vecmond_host_info[90s]))
          * on (job, instance) group_left (width) group by (job, instance, width) (
              topk by (job, instance) (1, sum without (class) (
                instance_class_width:vecmond_sampled_seconds:rate5m{class=~"fp_(add|mul|div|fma)"})))

  # Each workload's use of the vector unit on each host, beside that on its peers.
  - name: vecmond-peers
    rules:
      - record: instance_workload:vecmond_sampled_seconds:rate5m
        expr: |
          sum without (command, class, width) (rate(vecmond_workload_sampled_seconds_total[5m]))

      # Only workloads that keep a quarter of a CPU busy: below that, the samples are too few.
      # `microarch` makes hosts peers only of hosts that have the same vector unit.
      - record: instance_workload:vecmond_comparable_seconds:rate5m
        expr: |
          (instance_workload:vecmond_sampled_seconds:rate5m > 0.25)
          * on (job, instance) group_left (microarch) vecmond_host_info

      - record: instance_workload_use:vecmond_sampled_seconds:ratio_rate5m
        labels: {use: 128-bit or wider}
        expr: |
          (sum without (command, class, width) (
             rate(vecmond_workload_sampled_seconds_total{width=~"128|256|512|1024|2048"}[5m]))
           or 0 * instance_workload:vecmond_sampled_seconds:rate5m)
          / ignoring (microarch) group_right instance_workload:vecmond_comparable_seconds:rate5m

      - record: instance_workload_use:vecmond_sampled_seconds:ratio_rate5m
        labels: {use: 256-bit or wider}
        expr: |
          (sum without (command, class, width) (
             rate(vecmond_workload_sampled_seconds_total{width=~"256|512|1024|2048"}[5m]))
           or 0 * instance_workload:vecmond_sampled_seconds:rate5m)
          / ignoring (microarch) group_right instance_workload:vecmond_comparable_seconds:rate5m

      - record: instance_workload_use:vecmond_sampled_seconds:ratio_rate5m
        labels: {use: 512-bit or wider}
        expr: |
          (sum without (command, class, width) (
             rate(vecmond_workload_sampled_seconds_total{width=~"512|1024|2048"}[5m]))
           or 0 * instance_workload:vecmond_sampled_seconds:rate5m)
          / ignoring (microarch) group_right instance_workload:vecmond_comparable_seconds:rate5m

      - record: instance_workload_use:vecmond_sampled_seconds:ratio_rate5m
        labels: {use: crypto}
        expr: |
          (sum without (command, class, width) (
             rate(vecmond_workload_sampled_seconds_total{class="crypto"}[5m]))
           or 0 * instance_workload:vecmond_sampled_seconds:rate5m)
          / ignoring (microarch) group_right instance_workload:vecmond_comparable_seconds:rate5m

      # It takes three hosts to say which one is the odd one.
      - record: job_workload_use:vecmond_sampled_seconds:median_ratio_rate5m
        expr: |
          quantile by (job, microarch, workload, use) (
            0.5, instance_workload_use:vecmond_sampled_seconds:ratio_rate5m)
          and
          count by (job, microarch, workload, use) (
            instance_workload_use:vecmond_sampled_seconds:ratio_rate5m) >= 3

      - record: instance_workload_use:vecmond_peer_gap:ratio_rate5m
        expr: |
          instance_workload_use:vecmond_sampled_seconds:ratio_rate5m
          - on (job, microarch, workload, use) group_left
          job_workload_use:vecmond_sampled_seconds:median_ratio_rate5m
