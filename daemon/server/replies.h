/* The documents that come from the collector's data. Each is rendered when a client first asks for
 * it after a new write, and then sent to every client from the same memory. */
#pragma once

#include <vecmond/base.h>

#include <microhttpd.h>

struct shared_buffer;
struct replies;
struct server_totals;

enum document {
	DOCUMENT_TEXT,
	DOCUMENT_OPENMETRICS,
	DOCUMENT_STATUS,
	DOCUMENT_CPUS,
	DOCUMENT_WORKLOADS,
	DOCUMENT_PROCESSES,
	DOCUMENT_FINDINGS,
	DOCUMENT_HISTORY,
	DOCUMENT_COUNT
};

DEFINE_CLEANUP(struct MHD_Response *, MHD_destroy_response)

/* Adds the content type and the headers that every reply has. Returns -ENOMEM. */
int response_add_headers(struct MHD_Response *response, const char *content_type);

/* Borrows the shared buffers and the totals. NULL without memory. */
struct replies *replies_new(const struct shared_buffer *snapshots,
			    const struct shared_buffer *histories,
			    const struct server_totals *totals);

/* Returns -ENODATA before the first snapshot, -ESTALE if the newest is long overdue, or -EBUSY if
 * the collector has stopped in the middle of writing one. */
int replies_health(struct replies *replies);

/* The response is borrowed until the next call. Fails likewise, but JSON is never too stale. */
int replies_get(struct replies *replies, enum document document, bool gzip,
		struct MHD_Response **ret);

/* Whether superseded documents, which slow clients are still reading, take too much memory. */
bool replies_over_budget(const struct replies *replies);

/* After the connections that use its responses have closed. Accepts NULL. */
void replies_free(struct replies *replies);
