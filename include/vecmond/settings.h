/* The effective settings: built-in defaults, then vecmond.conf, its drop-ins and --set.
 * Immutable once loaded. Shares are fractions from 0 to 1; an unset string is NULL. */
#pragma once

#include <vecmond/cpu_list.h>
#include <vecmond/problem.h>
#include <vecmond/string_list.h>
#include <vecmond/vocabulary.h>

struct cpu_choice {
	bool automatic; /* Every CPU that is not isolated or nohz_full. */
	struct cpu_list list;
};

enum process_detail { PROCESS_DETAIL_LOCAL, PROCESS_DETAIL_ANY, PROCESS_DETAIL_NONE };
enum process_labels { PROCESS_LABELS_NO, PROCESS_LABELS_YES, PROCESS_LABELS_AUTO };
enum estimate_choice { ESTIMATE_NO, ESTIMATE_YES, ESTIMATE_AUTO };
enum backend_choice { BACKEND_AUTO, BACKEND_PERF, BACKEND_BPF, BACKEND_PTRACE };

extern const char *const process_detail_names[PROCESS_DETAIL_NONE + 1];

struct http_settings {
	struct string_list listen; /* ADDR:PORT, as address_parse() takes them. */
	struct string_list allow;  /* Networks, as network_parse() takes them. Empty allows all. */
	enum process_detail process_detail;
	enum process_labels process_labels;
	unsigned max_connections;
	unsigned max_connections_per_client;
	uint64_t timeout_ns;
	char *tls_certificate;
	char *tls_key;
	char *tls_client_ca;
	char *password_file; /* USER:BCRYPT-HASH lines. */
	bool login_required; /* If not, a password or certificate only shows more. */
};

struct counter_settings {
	bool enabled; /* Hardware events. The software clock and extra events are always read. */
	uint64_t interval_ns;
	struct cpu_choice cpus;
	enum detail detail;
	struct string_list events; /* Extra events in perf's spelling, or a table's opt-in ones. */
	unsigned max_counters;	   /* General counters to take on each CPU; 0 for no limit. */
	bool precise_cycles;
	bool self_test;
	char *table_directory;
	double peak_f64; /* FLOPs per core cycle; 0 takes the table's. */
	double peak_f32;
};

struct sampler_settings {
	bool enabled;
	struct cpu_choice cpus;
	enum backend_choice backend;
	unsigned rate_hz;
	unsigned burst_rate_hz;
	double budget; /* The share of each CPU that sampling may take, over any minute. */
	enum estimate_choice estimate;
	bool realtime_tasks;
	struct string_list cgroups; /* Sample only at or below these paths. Empty means all. */
	struct string_list exclude_cgroups;
};

/* When the rules raise a finding. docs/findings.md explains each. */
struct thresholds {
	unsigned min_samples;
	unsigned min_eligible;
	double saturated_samples;
	double saturated_lanes;
	unsigned onset_clean_samples;
	double denormal_warning;
	double denormal_critical;
	double dirty_upper_warning;
	double fallback_share;
	double fallback_ratio;
	bool forbid_avx512;
	uint64_t resolve_after_ns;
};

#define NO_SCRIPT "-"

/* Which processes a section applies to: fnmatch(3) patterns, NULL for any. */
struct process_match {
	char *workload;
	char *command;
	char *user;   /* For the name or the number. */
	char *script; /* A process that runs none has NO_SCRIPT. */
};

/* A [silence NAME] section. */
struct silence {
	char *name;
	struct process_match match;
	char *object;	/* A pattern for the base name of the site's file. */
	unsigned kinds; /* Bits of enum finding_kind; all of them by default. */
};

/* A [thresholds NAME] section. Keys that it leaves out have their [findings] value. */
struct threshold_override {
	char *name;
	struct process_match match;
	struct thresholds thresholds;
};

struct finding_settings {
	struct thresholds thresholds;
	double denormal_penalty; /* A slowdown factor of 1 or more; 0 measures it at start. */
	double dirty_upper_penalty;
	struct silence *silences;
	size_t silence_count;
	struct threshold_override *overrides; /* The first that matches applies. */
	size_t override_count;
};

/* "REGEX => NAME": a cgroup path that the POSIX extended expression matches gets this workload
 * name, in which \1 to \9 stand for its groups. */
struct rewrite_rule {
	char *pattern;
	char *name;
};

struct workload_settings {
	struct rewrite_rule *rewrites; /* The first that matches applies. */
	size_t rewrite_count;
	char *pod_log_directory;
	bool symbols;
};

struct limit_settings {
	unsigned processes;  /* Tracked at once. */
	unsigned label_sets; /* Pairs of workload and command that get series of their own. */
	unsigned findings;   /* Active and recently resolved. */
	unsigned job_series; /* Jobs that get series of their own. */
};

struct settings {
	struct http_settings http;
	struct counter_settings counters;
	struct sampler_settings sampler;
	struct finding_settings findings;
	struct workload_settings workloads;
	struct limit_settings limits;
	char *prometheus_url;  /* Where `job` and `jobs` ask. The daemon does not use it. */
	char *state_directory; /* [state] directory, else $STATE_DIRECTORY, else /var/lib/vecmond */
	int log_level;	       /* A syslog(3) priority. */
};

/* Where settings come from. */
struct settings_origin {
	const char *path;	      /* NULL for the default file, which may be absent. */
	const char *const *overrides; /* SECTION.KEY=VALUE, applied last and in order. */
	size_t override_count;
};

/* On a negative errno, problem names the file, the line and the cause. */
int settings_load(const struct settings_origin *origin, struct problem *problem,
		  struct settings **ret);

/* Prints every effective setting in a fixed order, as a file that loads to the same settings. */
void settings_print(const struct settings *settings, FILE *stream);

/* Reads a time above zero as the settings do, and a bare number as seconds. Returns -EINVAL. */
int duration_parse(const char *text, uint64_t *ret_ns);

void settings_free(struct settings *settings); /* Accepts NULL. */
DEFINE_CLEANUP(struct settings *, settings_free)
