/* The documents that come from the collector's data. Each is rendered when a client first asks for
 * it after a new write, and then sent to every client from the same memory. */
#pragma once

#include <vecmond/base.h>

#include <microhttpd.h>

struct shared_buffer;
struct document;
struct replies;
struct server_totals;

DEFINE_CLEANUP(struct MHD_Response *, MHD_destroy_response)

/* Adds the content type and the headers that every reply has. Returns -ENOMEM. */
int response_add_headers(struct MHD_Response *response, const char *content_type);

/* Borrows the shared buffers and the totals. NULL without memory. */
struct replies *replies_new(const struct shared_buffer *snapshots,
			    const struct shared_buffer *histories,
			    const struct server_totals *totals);

/* The response is borrowed until the next call. Returns -ENODATA before the first snapshot, -ESTALE
 * if it must be fresh and is long overdue, or -EBUSY if the collector has stopped in the middle of
 * writing one. */
int replies_get(struct replies *replies, const struct document *document, bool gzip,
		struct MHD_Response **ret);

/* Whether superseded documents, which slow clients are still reading, take too much memory. */
bool replies_over_budget(const struct replies *replies);

/* After the connections that use its responses have closed. Accepts NULL. */
void replies_free(struct replies *replies);
