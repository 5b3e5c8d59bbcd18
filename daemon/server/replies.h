/* The documents that come from the collector's data. What all strangers get, and what all
 * administrators get, is rendered once for each snapshot and sent from the same memory. What is for
 * one user, or for one query, is never kept. */
#pragma once

#include "daemon/server/viewer.h"

#include <microhttpd.h>

struct shared_buffer;
struct document;
struct profile;
struct replies;
struct server_totals;

DEFINE_CLEANUP(struct MHD_Response *, MHD_destroy_response)

/* Adds the content type and the headers that every reply has. Returns -ENOMEM. */
int response_add_headers(struct MHD_Response *response, const char *content_type);

/* Borrows the shared buffers and the totals. NULL without memory. */
struct replies *replies_new(const struct shared_buffer *snapshots,
			    const struct shared_buffer *histories,
			    const struct server_totals *totals);

struct reply_request {
	const struct document *document;
	struct viewer viewer; /* A user who is an administrator is taken for one. */
	const char *argument;
	const struct profile *profile; /* For a document that is made from one. */
	bool gzip;
	uint64_t scraper; /* Tells one Prometheus from another. 0 for any other client. */
};

/* The response is borrowed until the next call. Returns -ENODATA before the first snapshot, -ESTALE
 * if it must be fresh and is long overdue, or -EBUSY if the collector has stopped in the middle of
 * writing one. */
int replies_get(struct replies *replies, const struct reply_request *request,
		struct MHD_Response **ret);

/* Whether superseded documents, which slow clients are still reading, take too much memory. */
bool replies_over_budget(const struct replies *replies);

/* After the connections that use its responses have closed. Accepts NULL. */
void replies_free(struct replies *replies);
