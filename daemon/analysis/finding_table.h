/* The findings that are active or were recently: announces each once, bounds their number, and
 * keeps them across restarts. Times are CLOCK_REALTIME, as in the findings. */
#pragma once

#include <vecmond/finding.h>
#include <vecmond/shares.h>

#include <sys/queue.h>

enum finding_event { FINDING_RAISED, FINDING_WORSENED, FINDING_LOCATED, FINDING_RESOLVED };

typedef void finding_listener(enum finding_event event, const struct string_table *strings,
			      const struct finding *finding);

struct finding_entry {
	struct finding finding;
	uint64_t ticket; /* Not 0 while the resolver looks up its sites. Announcements wait. */
	bool listed;	 /* Whether outputs show it. A new one waits for its names. */
	int announced;	 /* The highest severity announced since it was opened, or -1. */
	bool announced_caller;
	struct holder holder;
	bool in_use;	 /* Whoever opened it still has a pointer to it. */
	uint64_t age_ns; /* Since it was resolved. The wall clock could jump. */
	TAILQ_ENTRY(finding_entry) link;
};

struct finding_table {
	TAILQ_HEAD(finding_list, finding_entry) entries; /* The most recently changed first. */
	size_t count;
	size_t open_count;
	struct shares shares; /* Of the open entries. */
	unsigned limit;
	struct string_table *strings; /* Borrowed. */
	finding_listener *listener;   /* May be NULL. */
	uint64_t overflows;
	uint64_t raised[KIND_COUNT][SEVERITY_COUNT];
	uint64_t generation; /* Grows whenever a finding appears or changes state or severity. */
};

void finding_table_init(struct finding_table *table, struct string_table *strings,
			finding_listener *listener);

/* Returns an active entry, which is the caller's until finding_table_close(). A resolved entry with
 * this id is reopened. In a full table, which info findings may fill only by half, it displaces a
 * lesser finding or one of a holder that has more. If there is none, it returns NULL. */
struct finding_entry *finding_table_open(struct finding_table *table, const char *id,
					 enum severity severity, struct holder holder,
					 uint64_t now_ns);

/* Whether the table has resolved an entry that is in use, to make room. It must then be closed. */
bool finding_entry_is_displaced(const struct finding_entry *entry);

/* Call after a change of state, severity or ticket. */
void finding_table_commit(struct finding_table *table, struct finding_entry *entry);

/* Resolves the entry, unless it was displaced, and gives it back to the table. */
void finding_table_close(struct finding_table *table, struct finding_entry *entry,
			 enum outcome outcome, uint64_t now_ns);

struct finding_entry *finding_table_find_ticket(const struct finding_table *table, uint64_t ticket);

/* Ages the resolved findings, and drops those that are no longer recent. */
void finding_table_expire(struct finding_table *table, uint64_t elapsed_ns);

/* Copies the listed findings in a snapshot's order. findings has room for table->count. */
size_t finding_table_list(const struct finding_table *table, struct finding findings[]);

/* Adds a stored finding as a resolved one. If it still holds, it is reopened by its id. */
int finding_table_restore(struct finding_table *table, const struct finding *finding,
			  uint64_t now_ns);

void finding_table_done(struct finding_table *table);
