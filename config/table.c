#include "config/table.h"

#include "config/values.h"

#include <vecmond/array.h>

#include <errno.h>
#include <string.h>
#include <syslog.h>

const char *const process_detail_names[PROCESS_DETAIL_NONE + 1] = {
	[PROCESS_DETAIL_LOCAL] = "local",
	[PROCESS_DETAIL_ANY] = "any",
	[PROCESS_DETAIL_NONE] = "none",
};

static const char *const estimate_words[] = {
	[ESTIMATE_NO] = "no",
	[ESTIMATE_YES] = "yes",
	[ESTIMATE_AUTO] = "auto",
};
static const char *const process_labels_words[] = {
	[PROCESS_LABELS_NO] = "no",
	[PROCESS_LABELS_YES] = "yes",
	[PROCESS_LABELS_AUTO] = "auto",
};

static const char *const backend_words[] = {
	[BACKEND_AUTO] = "auto",
	[BACKEND_PERF] = "perf",
	[BACKEND_BPF] = "bpf",
	[BACKEND_PTRACE] = "ptrace",
};

static const char *const level_words[] = {
	[LOG_ERR] = "error",
	[LOG_WARNING] = "warning",
	[LOG_INFO] = "info",
	[LOG_DEBUG] = "debug",
};

#define FIELD(owner, member)                                                                       \
	.offset = offsetof(struct owner, member), .size = sizeof(((struct owner *)0)->member)
#define IN(member) FIELD(settings, member)
#define WORDS(array) .words = (array), .word_count = ARRAY_LEN(array)
#define RANGE(low, high) .min = (low), .max = (high)

/* clang-format off */
static const struct key http_keys[] = {
	{ "listen", &addresses_type, IN(http.listen), ":9465", .max = 16 },
	{ "allow", &networks_type, IN(http.allow), .max = 1024 },
	{ "process_detail", &choice_type, IN(http.process_detail), "local",
	  WORDS(process_detail_names) },
	{ "process_labels", &switch_or_auto_type, IN(http.process_labels), "auto",
	  WORDS(process_labels_words) },
	{ "max_connections", &count_type, IN(http.max_connections), "256", RANGE(1, 16384) },
	{ "max_connections_per_client", &count_type, IN(http.max_connections_per_client), "32",
	  RANGE(1, 16384) },
	{ "timeout", &duration_type, IN(http.timeout_ns), "30s", RANGE(1e9, 3600e9) },
	{ "tls_certificate", &string_type, IN(http.tls_certificate) },
	{ "tls_key", &string_type, IN(http.tls_key) },
	{ "tls_client_ca", &string_type, IN(http.tls_client_ca) },
	{ "password_file", &string_type, IN(http.password_file) },
	{ "login_required", &switch_type, IN(http.login_required), "yes" },
};

static const struct key counter_keys[] = {
	{ "enabled", &switch_type, IN(counters.enabled), "yes" },
	{ "interval", &duration_type, IN(counters.interval_ns), "1s", RANGE(100e6, 60e9) },
	{ "cpus", &cpus_type, IN(counters.cpus), "auto" },
	{ "detail", &choice_type, IN(counters.detail), "cpu", WORDS(detail_names) },
	{ "events", &events_type, IN(counters.events), .max = 256 },
	{ "max_counters", &count_type, IN(counters.max_counters), "0", RANGE(0, 64) },
	{ "precise_cycles", &switch_type, IN(counters.precise_cycles), "yes" },
	{ "self_test", &switch_type, IN(counters.self_test), "yes" },
	{ "table_directory", &string_type, IN(counters.table_directory) },
	{ "peak_f64", &factor_type, IN(counters.peak_f64), "auto", RANGE(1, 65536) },
	{ "peak_f32", &factor_type, IN(counters.peak_f32), "auto", RANGE(1, 65536) },
};

static const struct key sampler_keys[] = {
	{ "enabled", &switch_type, IN(sampler.enabled), "yes" },
	{ "cpus", &cpus_type, IN(sampler.cpus), "auto" },
	{ "backend", &choice_type, IN(sampler.backend), "auto", WORDS(backend_words) },
	{ "rate", &rate_type, IN(sampler.rate_hz), "4 Hz", RANGE(1, 2000) },
	{ "burst_rate", &rate_type, IN(sampler.burst_rate_hz), "199 Hz", RANGE(1, 2000) },
	{ "budget", &share_type, IN(sampler.budget), "0.5%", RANGE(0.0001, 0.5) },
	{ "estimate", &switch_or_auto_type, IN(sampler.estimate), "auto", WORDS(estimate_words) },
	{ "realtime_tasks", &switch_type, IN(sampler.realtime_tasks), "no" },
	{ "cgroups", &cgroups_type, IN(sampler.cgroups), .max = 256 },
	{ "exclude_cgroups", &cgroups_type, IN(sampler.exclude_cgroups), .max = 256 },
};

#define THRESHOLD_KEYS(AT) \
	{ "min_samples", &count_type, AT(min_samples), "100", RANGE(1, 100000) }, \
	{ "min_eligible", &count_type, AT(min_eligible), "20", RANGE(1, 100000) }, \
	{ "saturated_samples", &share_type, AT(saturated_samples), "50%", RANGE(0.001, 1) }, \
	{ "saturated_lanes", &share_type, AT(saturated_lanes), "40%", RANGE(0.001, 1) }, \
	{ "onset_clean_samples", &count_type, AT(onset_clean_samples), "30", RANGE(1, 1000000) }, \
	{ "denormal_warning", &share_type, AT(denormal_warning), "10%", RANGE(0.001, 1) }, \
	{ "denormal_critical", &share_type, AT(denormal_critical), "25%", RANGE(0.001, 1) }, \
	{ "dirty_upper_warning", &share_type, AT(dirty_upper_warning), "10%", RANGE(0.001, 1) }, \
	{ "fallback_share", &share_type, AT(fallback_share), "20%", RANGE(0.001, 1) }, \
	{ "fallback_ratio", &share_type, AT(fallback_ratio), "25%", RANGE(0.001, 1) }, \
	{ "forbid_avx512", &switch_type, AT(forbid_avx512), "no" }, \
	{ "resolve_after", &duration_type, AT(resolve_after_ns), "30s", RANGE(1e9, 86400e9) }
#define IN_FINDINGS(member) IN(findings.thresholds.member)
#define IN_OVERRIDE(member) FIELD(threshold_override, thresholds.member)

static const struct key finding_keys[] = {
	THRESHOLD_KEYS(IN_FINDINGS),
	{ "denormal_penalty", &factor_type, IN(findings.denormal_penalty), "auto", RANGE(1, 1000) },
	{ "dirty_upper_penalty", &factor_type, IN(findings.dirty_upper_penalty), "auto",
	  RANGE(1, 1000) },
};

static const struct key workload_keys[] = {
	{ "rewrite", &rewrites_type, IN(workloads), .max = 256 },
	{ "pod_log_directory", &string_type, IN(workloads.pod_log_directory), "/var/log/pods" },
	{ "symbols", &switch_type, IN(workloads.symbols), "yes" },
};

static const struct key limit_keys[] = {
	{ "processes", &count_type, IN(limits.processes), "2048", RANGE(1, 65536) },
	{ "label_sets", &count_type, IN(limits.label_sets), "100", RANGE(1, 10000) },
	{ "findings", &count_type, IN(limits.findings), "256", RANGE(1, 4096) },
	{ "job_series", &count_type, IN(limits.job_series), "256", RANGE(0, 4096) },
};

static const struct key fleet_keys[] = {
	{ "prometheus", &string_type, IN(prometheus_url) },
};

static const struct key state_keys[] = {
	{ "directory", &string_type, IN(state_directory) },
};

static const struct key log_keys[] = {
	{ "level", &level_type, IN(log_level), "info", WORDS(level_words) },
};

static const struct key silence_keys[] = {
	{ "workload", &string_type, FIELD(silence, match.workload) },
	{ "command", &string_type, FIELD(silence, match.command) },
	{ "user", &string_type, FIELD(silence, match.user) },
	{ "script", &string_type, FIELD(silence, match.script) },
	{ "object", &string_type, FIELD(silence, object) },
	{ "kind", &kinds_type, FIELD(silence, kinds), WORDS(kind_names) },
};

static const struct key override_keys[] = {
	{ "workload", &string_type, FIELD(threshold_override, match.workload) },
	{ "command", &string_type, FIELD(threshold_override, match.command) },
	{ "user", &string_type, FIELD(threshold_override, match.user) },
	{ "script", &string_type, FIELD(threshold_override, match.script) },
	THRESHOLD_KEYS(IN_OVERRIDE),
};
/* clang-format on */

#define KEYS(array) (array), ARRAY_LEN(array)

const struct section sections[SECTION_COUNT] = {
	[SECTION_HTTP] = { "http", KEYS(http_keys) },
	[SECTION_COUNTERS] = { "counters", KEYS(counter_keys) },
	[SECTION_SAMPLER] = { "sampler", KEYS(sampler_keys) },
	[SECTION_FINDINGS] = { "findings", KEYS(finding_keys) },
	[SECTION_WORKLOADS] = { "workloads", KEYS(workload_keys) },
	[SECTION_LIMITS] = { "limits", KEYS(limit_keys) },
	[SECTION_FLEET] = { "fleet", KEYS(fleet_keys) },
	[SECTION_STATE] = { "state", KEYS(state_keys) },
	[SECTION_LOG] = { "log", KEYS(log_keys) },
	[SECTION_SILENCE] = { "silence", KEYS(silence_keys) },
	[SECTION_THRESHOLDS] = { "thresholds", KEYS(override_keys) },
};

size_t section_count(const struct settings *settings, enum section_id id)
{
	if (id == SECTION_SILENCE)
		return settings->findings.silence_count;
	return id == SECTION_THRESHOLDS ? settings->findings.override_count : 1;
}

void *section_base(const struct settings *settings, enum section_id id, size_t index)
{
	if (id == SECTION_SILENCE)
		return &settings->findings.silences[index];
	return id == SECTION_THRESHOLDS ? &settings->findings.overrides[index] : (void *)settings;
}

char *section_label(const struct settings *settings, enum section_id id, size_t index)
{
	if (id == SECTION_SILENCE)
		return settings->findings.silences[index].name;
	return id == SECTION_THRESHOLDS ? settings->findings.overrides[index].name : NULL;
}

int section_add(struct settings *settings, enum section_id id, const char *label)
{
	struct finding_settings *f = &settings->findings;
	CLEANUP(freep) char *name = strdup(label);
	if (!name)
		return -ENOMEM;

	if (id == SECTION_SILENCE && ARRAY_APPEND(f->silences, f->silence_count))
		f->silences[f->silence_count - 1].name = MOVE(name);
	if (id == SECTION_THRESHOLDS && ARRAY_APPEND(f->overrides, f->override_count))
		f->overrides[f->override_count - 1].name = MOVE(name);
	return name ? -ENOMEM : 0;
}

static void clear_section(struct settings *settings, enum section_id id, size_t index)
{
	const struct section *section = &sections[id];
	char *base = section_base(settings, id, index);

	for (const struct key *key = section->keys; key < section->keys + section->key_count; key++)
		if (key->type->clear)
			key->type->clear(base + key->offset);
	free(section_label(settings, id, index));
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	for (enum section_id id = 0; id < SECTION_COUNT; id++)
		for (size_t i = 0; i < section_count(settings, id); i++)
			clear_section(settings, id, i);
	free(settings->findings.silences);
	free(settings->findings.overrides);
	free(settings);
}
