/* The fields of each record, in the order in which JSON shows them. */
#include <vecmond/record.h>

#include <vecmond/cpu_list.h>
#include <vecmond/snapshot.h>

/* Each table defines RECORD as its struct. The last arguments are the type and what it needs. */
#define FIELD_AS(name, member, ...)                                                                \
	{ name, offsetof(RECORD, member), sizeof(((RECORD *)0)->member), __VA_ARGS__ }
#define FIELD(member, ...) FIELD_AS(#member, member, __VA_ARGS__)
#define UNNAMED(member, ...) FIELD_AS(NULL, member, __VA_ARGS__)
#define END { 0 }

#define A(kind) .type = FIELD_##kind
#define MAYBE(kind) A(kind), .blank = BLANK_IS_NULL
#define ONE_OF(table) A(NAME), .names = (table), .limit = ARRAY_LEN(table)
#define PUBLIC .audience = SHOWN_TO_ALL
#define LABEL .audience = SHOWN_AS_LABEL
#define RECORD_OF(table) A(RECORD), .fields = (table)
#define LIST_OF(table, most) A(LIST), .fields = (table), .limit = (most)

/* clang-format off */
#define RECORD struct owner
const struct field owner_fields[] = {
	FIELD(pid, A(COUNT)),
	FIELD(command, A(TEXT), LABEL),
	FIELD(workload, A(TEXT), PUBLIC),
	FIELD(workload_id, MAYBE(STRING)),
	FIELD(executable, MAYBE(STRING)),
	FIELD(uid, A(ID)),
	FIELD(user, MAYBE(STRING), LABEL),
	FIELD(job, MAYBE(STRING), PUBLIC),
	FIELD(script, MAYBE(STRING)),
	END,
};
#undef RECORD

#define RECORD struct site
const struct field site_fields[] = {
	FIELD(object, MAYBE(STRING), LABEL),
	FIELD(offset, MAYBE(HEX)),
	FIELD(build_id, MAYBE(STRING)),
	FIELD(symbol, MAYBE(STRING)),
	FIELD(function, MAYBE(STRING)),
	FIELD(file, MAYBE(STRING)),
	FIELD(line, MAYBE(COUNT)),
	FIELD(instruction, MAYBE(STRING)),
	END,
};
#undef RECORD

#define RECORD struct frame
const struct field frame_fields[] = {
	FIELD(function, MAYBE(STRING)),
	FIELD(file, MAYBE(STRING)),
	FIELD(line, MAYBE(COUNT)),
	FIELD(object, MAYBE(STRING)),
	FIELD(offset, MAYBE(HEX)),
	FIELD(language, ONE_OF(language_names)),
	FIELD(guessed, A(FLAG)),
	FIELD(library, A(FLAG)),
	END,
};
#undef RECORD

#define RECORD struct call_stack
const struct field call_stack_fields[] = {
	FIELD(caller, RECORD_OF(frame_fields), .blank = BLANK_IS_NULL),
	FIELD_AS("stack", frames, A(STACK)),
	FIELD_AS("stack_complete", complete, A(FLAG)),
	FIELD_AS("stack_note", note, MAYBE(STRING)),
	END,
};
#undef RECORD

#define RECORD struct evidence
static const struct field evidence_fields[] = {
	FIELD(rule, MAYBE(TEXT)),
	FIELD(nature, MAYBE(TEXT)),
	FIELD(samples, MAYBE(COUNT)),
	FIELD(eligible, MAYBE(COUNT)),
	FIELD(hits, MAYBE(COUNT)),
	FIELD(lane_share, MAYBE(REAL)),
	FIELD(time_share, MAYBE(REAL)),
	FIELD(element, ONE_OF(element_names), .blank = BLANK_IS_NULL),
	FIELD(slowdown, MAYBE(REAL)),
	FIELD(before, MAYBE(TEXT)),
	FIELD(after, MAYBE(TEXT)),
	END,
};
#undef RECORD

#define RECORD struct finding
const struct field finding_fields[] = {
	FIELD(id, A(TEXT)),
	FIELD(kind, ONE_OF(kind_names), PUBLIC),
	FIELD(severity, ONE_OF(severity_names), PUBLIC),
	FIELD(state, ONE_OF(state_names), PUBLIC),
	FIELD(outcome, ONE_OF(outcome_names), .blank = BLANK_IS_NULL),
	FIELD(silence, MAYBE(TEXT)),
	FIELD_AS("first_seen", first_seen_ns, MAYBE(TIME), PUBLIC),
	FIELD_AS("last_seen", last_seen_ns, MAYBE(TIME), PUBLIC),
	FIELD_AS("resolved", resolved_ns, MAYBE(TIME), PUBLIC),
	FIELD(first_seen_ns, MAYBE(DIGITS), PUBLIC),
	FIELD(last_seen_ns, MAYBE(DIGITS), PUBLIC),
	FIELD(resolved_ns, MAYBE(DIGITS), PUBLIC),
	UNNAMED(owner, RECORD_OF(owner_fields)),
	FIELD(processes, MAYBE(COUNT)),
	FIELD(tid, MAYBE(COUNT)),
	FIELD(thread, MAYBE(TEXT)),
	FIELD(site, RECORD_OF(site_fields)),
	UNNAMED(stack, RECORD_OF(call_stack_fields)),
	FIELD(suspects, LIST_OF(site_fields, SUSPECTS_MAX)),
	FIELD(evidence, RECORD_OF(evidence_fields)),
	FIELD(summary, A(TEXT)),
	FIELD(advice, A(TEXT)),
	END,
};
#undef RECORD

#define RECORD struct opportunity
const struct field opportunity_fields[] = {
	FIELD(reason, ONE_OF(reason_names), PUBLIC),
	FIELD(function, MAYBE(STRING)),
	FIELD(object, MAYBE(STRING)),
	FIELD(caller, RECORD_OF(frame_fields), .blank = BLANK_IS_NULL),
	FIELD(time_share, A(ESTIMATE), PUBLIC),
	FIELD(gain_at_most, A(ESTIMATE), PUBLIC),
	FIELD(gain_likely, MAYBE(ESTIMATE), PUBLIC),
	FIELD(bound, ONE_OF(bound_names), .blank = BLANK_IS_NULL, PUBLIC),
	FIELD(flops_per_byte, MAYBE(ESTIMATE)),
	FIELD(advice, MAYBE(STRING)),
	END,
};
#undef RECORD

#define RECORD struct opportunities
const struct field opportunities_fields[] = {
	FIELD_AS("opportunities", items, LIST_OF(opportunity_fields, OPPORTUNITIES_MAX)),
	END,
};
#undef RECORD

#define RECORD struct activity_time
const struct field activity_fields[] = {
	FIELD_AS("vector", ns[ACTIVITY_VECTOR], A(SECONDS), PUBLIC),
	FIELD_AS("other", ns[ACTIVITY_OTHER], A(SECONDS), PUBLIC),
	FIELD_AS("waiting", ns[ACTIVITY_WAITING], A(SECONDS), PUBLIC),
	FIELD_AS("kernel", ns[ACTIVITY_KERNEL], A(SECONDS), PUBLIC),
	FIELD_AS("unobserved", ns[ACTIVITY_UNOBSERVED], A(SECONDS), PUBLIC),
	END,
};
#undef RECORD

#define RECORD struct hot_function
const struct field hot_function_fields[] = {
	UNNAMED(frame, RECORD_OF(frame_fields)),
	FIELD(time_share, A(ESTIMATE), PUBLIC),
	FIELD(activity, ONE_OF(activity_names), PUBLIC),
	FIELD(caller, RECORD_OF(frame_fields), .blank = BLANK_IS_NULL),
	FIELD(flops_per_cpu_second, MAYBE(ESTIMATE)),
	FIELD(flops_per_byte, MAYBE(ESTIMATE)),
	FIELD(bound, ONE_OF(bound_names), .blank = BLANK_IS_NULL),
	END,
};
#undef RECORD

#define RECORD struct hot_functions
const struct field hot_functions_fields[] = {
	FIELD_AS("functions", items, LIST_OF(hot_function_fields, HOT_FUNCTIONS_MAX)),
	END,
};
#undef RECORD

#define RECORD struct job_finding
const struct field job_finding_fields[] = {
	FIELD(id, MAYBE(TEXT)),
	FIELD(kind, ONE_OF(kind_names), PUBLIC),
	FIELD(severity, ONE_OF(severity_names), PUBLIC),
	FIELD(outcome, ONE_OF(outcome_names), .blank = BLANK_IS_NULL, PUBLIC),
	FIELD(silenced, A(FLAG), PUBLIC),
	FIELD_AS("first_seen", first_seen_ns, MAYBE(TIME), PUBLIC),
	FIELD(uid, A(ID)),
	FIELD(command, MAYBE(STRING)),
	FIELD(script, MAYBE(STRING)),
	FIELD(caller, RECORD_OF(frame_fields), .blank = BLANK_IS_NULL),
	FIELD(summary, MAYBE(STRING)),
	FIELD(advice, MAYBE(STRING)),
	END,
};
#undef RECORD

#define RECORD struct job_record
const struct field job_fields[] = {
	FIELD(job, A(STRING), PUBLIC),
	FIELD(uid, A(ID)),
	FIELD(user, MAYBE(STRING), LABEL),
	FIELD(workload, A(STRING), PUBLIC),
	FIELD_AS("started", started_ns, A(TIME), PUBLIC),
	FIELD_AS("ended", ended_ns, MAYBE(TIME), PUBLIC),
	FIELD_AS("elapsed_seconds", elapsed_ns, A(SECONDS), PUBLIC),
	FIELD(verdict, ONE_OF(verdict_names), PUBLIC),
	FIELD(cores, MAYBE(REAL), PUBLIC),
	FIELD(physical_cores, MAYBE(REAL), PUBLIC),
	FIELD(busiest_cores, MAYBE(ESTIMATE), PUBLIC),
	FIELD_AS("cpu_seconds", cpu_ns, A(SECONDS), PUBLIC),
	FIELD_AS("cpu_exact", cpu_is_exact, A(FLAG), PUBLIC),
	FIELD_AS("sick_cpu_seconds", sick_ns, A(SECONDS), PUBLIC),
	FIELD_AS("healthy_cpu_seconds", healthy_ns, A(SECONDS), PUBLIC),
	FIELD_AS("improvable_seconds", improvable_ns, A(SECONDS), PUBLIC),
	FIELD_AS("lost_core_seconds", lost_ns, A(SECONDS), PUBLIC),
	FIELD(main_reason, MAYBE(TEXT), PUBLIC),
	UNNAMED(has_series, A(FLAG), PUBLIC),
	UNNAMED(only_waits, A(FLAG), PUBLIC),
	FIELD(operations, A(OPERATIONS), PUBLIC),
	UNNAMED(functions, RECORD_OF(hot_functions_fields)),
	FIELD(findings, LIST_OF(job_finding_fields, JOB_FINDINGS_MAX)),
	UNNAMED(opportunities, RECORD_OF(opportunities_fields)),
	END,
};
#undef RECORD

#define RECORD struct hot_site_record
const struct field hot_site_fields[] = {
	UNNAMED(site, RECORD_OF(site_fields)),
	FIELD(class, ONE_OF(class_names)),
	FIELD(width, ONE_OF(width_names)),
	FIELD(share, A(ESTIMATE)),
	END,
};
#undef RECORD

#define RECORD struct process_record
const struct field process_fields[] = {
	UNNAMED(owner, RECORD_OF(owner_fields)),
	FIELD(build_id, MAYBE(STRING)),
	FIELD(samples, A(COUNT)),
	FIELD(verdict, ONE_OF(verdict_names), PUBLIC),
	FIELD(exited, A(FLAG), PUBLIC),
	FIELD(cpus, A(ESTIMATE)),
	FIELD(vector_cpus, A(ESTIMATE)),
	FIELD(operations, A(OPERATIONS)),
	FIELD_AS("activity_seconds", activity, RECORD_OF(activity_fields)),
	UNNAMED(functions, RECORD_OF(hot_functions_fields)),
	UNNAMED(opportunities, RECORD_OF(opportunities_fields)),
	END,
};
#undef RECORD

#define RECORD struct workload_record
const struct field workload_fields[] = {
	FIELD(workload, A(TEXT)),
	FIELD(command, MAYBE(TEXT)),
	END,
};
#undef RECORD

#define RECORD struct cpu_record
const struct field cpu_fields[] = {
	FIELD(cpu, A(COUNT), .limit = CPUS_MAX),
	FIELD(socket, A(COUNT)),
	FIELD(core, A(COUNT)),
	FIELD(online, A(FLAG)),
	FIELD_AS("sampled", sampler.sampled, A(FLAG)),
	FIELD_AS("register_samples", sampler.register_samples, A(COUNT)),
	FIELD_AS("bursts", sampler.bursts, A(COUNT)),
	FIELD_AS("bursts_refused", sampler.bursts_refused, A(COUNT)),
	FIELD_AS("cost_seconds", sampler.cost_ns, A(SECONDS)),
	END,
};
#undef RECORD

#define RECORD struct event_record
const struct field event_name_fields[] = {
	FIELD(name, A(TEXT)),
	FIELD(precision, A(TEXT), .blank = BLANK_IS_LEFT_OUT),
	FIELD(width, A(TEXT), .blank = BLANK_IS_LEFT_OUT),
	END,
};

const struct field event_fields[] = {
	UNNAMED(name, RECORD_OF(event_name_fields)),
	FIELD(extra, A(FLAG)),
	FIELD(pmu, MAYBE(TEXT)),
	FIELD(group, MAYBE(TEXT)),
	FIELD(native, MAYBE(TEXT)),
	FIELD(unit, MAYBE(TEXT)),
	FIELD(quality, MAYBE(TEXT)),
	FIELD(help, MAYBE(TEXT)),
	END,
};
#undef RECORD

#define RECORD struct count_record
const struct field count_fields[] = {
	UNNAMED(cpu, A(COUNT), .limit = CPUS_MAX),
	FIELD(value, A(REAL)),
	FIELD(raw, A(REAL)),
	FIELD(coverage, A(ESTIMATE)),
	END,
};
#undef RECORD

#define RECORD struct group_record
const struct field group_fields[] = {
	UNNAMED(cpu, A(COUNT), .limit = CPUS_MAX),
	FIELD(name, A(TEXT)),
	FIELD_AS("enabled_seconds", enabled_ns, A(SECONDS)),
	FIELD_AS("running_seconds", running_ns, A(SECONDS)),
	END,
};
#undef RECORD

#define RECORD struct pmu_record
const struct field pmu_fields[] = {
	FIELD(name, A(TEXT)),
	FIELD(cpus, A(COUNT)),
	FIELD(cores, A(COUNT)),
	FIELD(precise_level, A(ID)),
	FIELD(peak_f64, MAYBE(REAL)),
	FIELD(peak_f32, MAYBE(REAL)),
	END,
};
#undef RECORD

#define RECORD struct problem
const struct field problem_fields[] = {
	FIELD(reason, MAYBE(TEXT)),
	FIELD(remedy, MAYBE(TEXT)),
	END,
};
#undef RECORD

#define RECORD struct source_status
const struct field source_fields[] = {
	FIELD(up, A(FLAG)),
	FIELD(backend, MAYBE(TEXT)),
	UNNAMED(problem, RECORD_OF(problem_fields)),
	END,
};
#undef RECORD

/* The rest of the status is arranged by hand. Its records are checked one by one. */
#define RECORD struct snapshot_status
const struct field status_fields[] = {
	FIELD(host, A(TEXT)),
	FIELD(microarch, MAYBE(TEXT)),
	FIELD(scope, A(TEXT)),
	FIELD(scope_warning, MAYBE(TEXT)),
	FIELD_AS("interval_seconds", interval_ns, A(SECONDS)),
	FIELD(detail, ONE_OF(detail_names)),
	FIELD(server_restarts, A(COUNT)),
	FIELD(budget, A(REAL)),
	FIELD(verdict, ONE_OF(verdict_names)),
	FIELD(verdict_reason, ONE_OF(host_reason_names)),
	FIELD(verdict_text, A(TEXT)),
	FIELD(findings_silenced, A(COUNT)),
	FIELD(findings_dropped, A(COUNT)),
	FIELD(healthy_cpus, A(ESTIMATE)),
	FIELD(process_detail, A(TEXT)),
	FIELD(sees_all, A(FLAG)),
	FIELD(login, A(FLAG)),
	UNNAMED(process_labels, A(FLAG)),
	UNNAMED(labels_are_public, A(FLAG)),
	UNNAMED(reload_failed, A(FLAG)),
	END,
};
#undef RECORD
/* clang-format on */
