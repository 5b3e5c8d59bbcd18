/* The findings that are active or were recently: announces each once, bounds their number, and
 * keeps them across restarts. Times are CLOCK_REALTIME, as in the findings. */
#pragma once

#include <vecmond/finding.h>

#include <cjson/cJSON.h>
#include <sys/queue.h>

enum finding_event { FINDING_RAISED, FINDING_WORSENED, FINDING_RESOLVED };

typedef void finding_listener(enum finding_event event, const struct finding *finding);

struct ledger_entry {
	struct finding finding;
	uint64_t ticket; /* Not 0 while the resolver looks up its sites. Announcements wait. */
	bool listed;	 /* Whether outputs show it. A new one waits for its names. */
	int announced;	 /* The highest severity announced since it was opened, or -1. */
	TAILQ_ENTRY(ledger_entry) link;
};

struct ledger {
	TAILQ_HEAD(ledger_list, ledger_entry) entries; /* The most recently changed first. */
	size_t count;
	size_t open_count;
	unsigned limit;
	finding_listener *listener; /* May be NULL. */
	uint64_t raised[KIND_COUNT][SEVERITY_COUNT];
	uint64_t generation; /* Grows whenever a finding appears or changes state or severity. */
};

void ledger_init(struct ledger *ledger, finding_listener *listener);

/* Returns an active entry, which is the caller's to update until it resolves it. A resolved entry
 * with this id is reopened. Returns NULL if the ledger is full; info findings may not fill it. */
struct ledger_entry *ledger_open(struct ledger *ledger, const char *id, enum severity severity);

/* Call after a change of state, severity or ticket. */
void ledger_commit(struct ledger *ledger, struct ledger_entry *entry);

void ledger_resolve(struct ledger *ledger, struct ledger_entry *entry, uint64_t now_ns);

struct ledger_entry *ledger_find_ticket(const struct ledger *ledger, uint64_t ticket);

/* Drops resolved findings that are no longer recent. */
void ledger_expire(struct ledger *ledger, uint64_t now_ns);

/* Copies the listed findings in a snapshot's order. findings has room for ledger->count. */
size_t ledger_list(const struct ledger *ledger, struct finding findings[]);

cJSON *ledger_to_json(const struct ledger *ledger); /* NULL without memory. */

/* Adds stored findings as resolved ones: those that still hold are reopened by their ids. */
int ledger_from_json(struct ledger *ledger, const cJSON *array, uint64_t now_ns);

void ledger_done(struct ledger *ledger);
