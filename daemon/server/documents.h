/* The table of routes that serve the collector's data. A new one is a row, and nothing else. */
#pragma once

#include "daemon/formats/json/json.h"
#include "daemon/formats/metrics/exposition.h"
#include "daemon/server/viewer.h"

struct profile;
struct server_totals;

#define DOCUMENTS_MAX 16

/* What a document is made from: the snapshot, the history or a profile, as its row says. */
struct document_input {
	const struct snapshot *snapshot;
	const struct history *history;
	const struct profile *profile; /* Not yet filtered for the viewer. */
	struct viewer viewer;
	const struct server_totals *totals;
	const char *argument; /* Or NULL. */
};

enum document_content {
	SHOWS_FIGURES,	   /* A user gets what a stranger gets. */
	SHOWS_DETAIL,	   /* A user gets more. */
	SHOWS_ONLY_DETAIL, /* A stranger is refused. */
};

struct document {
	const char *path;
	const char *content_type;
	bool openmetrics; /* Only for a client that asks for that. The next row serves the rest. */
	bool is_scraped;
	bool from_history;
	bool from_profile;
	const char *argument; /* The name of the one that it takes in its query, if any. */
	enum document_content shows;
	unsigned omits; /* The enum snapshot_bulk that it has no use for, and is given empty. */
	/* JSON says how old it is. In a scrape, frozen counters would pass for an idle host. */
	bool must_be_fresh;
	/* Makes a new buffer. Returns -ENOMEM. */
	int (*render)(const struct document *document, const struct document_input *input,
		      char **ret, size_t *ret_size);
	cJSON *(*json)(const struct snapshot *snapshot);
	cJSON *(*json_matching)(const struct snapshot *snapshot, const char *argument);
};

extern const struct document documents[];
extern const size_t document_count;

/* NULL if the path is not in the table. */
const struct document *document_find(const char *path, enum format format);
