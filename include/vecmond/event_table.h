/* What one kind of core can count. The tables are the files of config/events/, compiled in, and
 * any in the operator's folder, which take precedence. docs/counters.md gives their format. */
#pragma once

#include <vecmond/event_names.h>
#include <vecmond/host.h>

struct counter_settings;

#define TABLE_BYTES_MAX 65536
#define TABLE_TERMS_MAX 8
#define TABLE_NATIVES_MAX 40
#define TABLE_GROUPS_MAX 16

/* A set of family, model or stepping numbers. With no range it holds every number. */
struct id_set {
	struct {
		uint16_t first;
		uint16_t last;
	} ranges[12];
	size_t count;
};

#define AVX2_PEAK 16 /* Two FMAs of four doubles in a cycle. */

/* FLOPs per cycle of one physical core; 0 if unknown. */
struct peak {
	double f64;
	double f32;
};

/* CPUs that a table is for. */
struct table_model {
	char microarch[32];
	char vendor[16]; /* As in a cpu_identity, or "arm" for any Arm implementer. */
	char pmu[32];	 /* Empty unless the CPU is a hybrid. */
	struct id_set families;
	struct id_set models;
	struct id_set steppings;
	struct peak peak;
};

/* Natives that are counted together. Cycles and instructions join a table's first group. */
struct table_group {
	char name[20];
	bool opt_in; /* Counted only for an event that the operator names. */
};

/* One of the vendor's events. */
struct table_native {
	char id[20];
	char name[128];
	uint64_t config;
	unsigned group;
	unsigned cost;	/* The general counters that it takes. */
	bool core_wide; /* SMT siblings see the same count. */
};

/* An event is the weighted sum of its terms. */
struct term {
	unsigned index; /* Of what is counted: in a table, a native. */
	double weight;
};

struct table_event {
	const struct event_name *name;
	const char *precision; /* These two are empty for all but "flops". */
	const char *width;
	const char *unit;
	const char *quality;
	struct term terms[TABLE_TERMS_MAX];
	size_t term_count;
};

struct event_table {
	char file[256];
	bool built_in;
	unsigned counters; /* General ones, for each SMT thread. */
	bool fixed_cycles; /* Whether these two have counters of their own. */
	bool fixed_instructions;
	struct table_native precise; /* Stands in for precise cycles, if it has a name. */
	struct table_model models[12];
	size_t model_count;
	struct table_group groups[TABLE_GROUPS_MAX];
	size_t group_count;
	struct table_native natives[TABLE_NATIVES_MAX];
	size_t native_count;
	struct table_event events[48];
	size_t event_count;
};

/* Returns -EINVAL with file, line and cause in problem, or -ENOMEM. The table is then unusable. */
int event_table_parse(const char *file, const char *text, size_t size, struct problem *problem,
		      struct event_table *table);

/* Lowers a table's figures for a CPU with one AVX-512 unit, and then applies the settings. */
void peak_override(struct peak *peak, const struct cpu_identity *identity,
		   const struct counter_settings *settings);

bool table_event_is_opt_in(const struct event_table *table, const struct table_event *event);

/* Writes an event's sum in the vendor's names: "4*FP_ARITH.128B_SINGLE + 8*.256B_SINGLE". */
void table_event_natives(const struct event_table *table, const struct table_event *event,
			 char *buffer, size_t size);

/* Writes the names of the groups that count an event's terms, joined by commas. */
void table_event_groups(const struct event_table *table, const struct table_event *event,
			char *buffer, size_t size);

/* A NULL pmu fits every kind of core in the CPU. */
bool table_model_fits(const struct table_model *model, const struct cpu_identity *identity,
		      const char *pmu);

/* The table is borrowed for the call. A negative errno ends the visit. */
typedef int table_visitor(void *context, const struct event_table *table,
			  const struct table_model *model);

/* Visits each model of each table in order of precedence. directory may be absent, and NULL is the
 * default one. A table that cannot be read or parsed is -EINVAL, with the cause in problem. */
int event_tables_visit(const char *directory, table_visitor *visitor, void *context,
		       struct problem *problem);
