#include "daemon/server/replies.h"

#include "daemon/history/history.h"
#include "daemon/server/documents.h"
#include "daemon/wire/shared_buffer.h"
#include "daemon/wire/snapshot_wire.h"

#include <vecmond/snapshot.h>

#include <errno.h>
#include <string.h>
#include <zlib.h>

#define STALE_GRACE_NS (10 * NS_PER_S)
#define SUPERSEDED_BYTES_MAX (4 << 20) /* On top of the largest document so far. */

/* A line repeats the ones just before it, so a small window loses little and is quick to set up. */
#define GZIP_WINDOW_BITS 13
#define GZIP_MEMORY_LEVEL 6
#define GZIP_WRAPPER 16

/* Freed by libmicrohttpd, when the cache and the last connection have let go of its response. */
struct body {
	struct replies *owner;
	struct MHD_Response *response;
	size_t size;
	char data[];
};

/* A shared buffer, and the bodies that were made from one generation of it. */
struct cache {
	const struct shared_buffer *buffer;
	uint64_t generation; /* 0 before the first. */
	uint64_t unreadable; /* A generation that is not worth waiting for again. */
	struct body *bodies[DOCUMENTS_MAX][2]; /* Plain, and compressed. */
};

struct replies {
	struct cache snapshot;
	struct cache history;
	const struct server_totals *totals;
	uint64_t stale_ns; /* When the snapshot turns stale. */
	size_t superseded_bytes;
	size_t largest_body;
};

int response_add_headers(struct MHD_Response *response, const char *content_type)
{
	const char *const headers[][2] = {
		{ "Content-Type", content_type },
		{ "Cache-Control", "no-store" },
		{ "X-Content-Type-Options", "nosniff" },
	};

	for (size_t i = 0; i < ARRAY_LEN(headers); i++)
		if (!MHD_add_response_header(response, headers[i][0], headers[i][1]))
			return -ENOMEM;
	return 0;
}

static void body_free(void *data)
{
	struct body *body = (struct body *)((char *)data - offsetof(struct body, data));

	body->owner->superseded_bytes -= body->size;
	free(body);
}

static void supersede(struct body *body)
{
	if (!body)
		return;
	body->owner->superseded_bytes += body->size;
	MHD_destroy_response(body->response);
}

static void forget(struct cache *cache)
{
	for (size_t i = 0; i < DOCUMENTS_MAX; i++) {
		supersede(MOVE(cache->bodies[i][false]));
		supersede(MOVE(cache->bodies[i][true]));
	}
}

/* Copies data, whose buffer has room to spare that a slow client would hold on to. */
static int make_body(struct replies *replies, const struct document *document, bool gzip,
		     const char *data, size_t size, struct body **ret)
{
	struct body *body = malloc(sizeof(*body) + size);
	if (!body)
		return -ENOMEM;

	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(size, body->data, body_free);
	if (!response) {
		free(body);
		return -ENOMEM;
	}
	*body = (struct body){ replies, response, size };
	memcpy(body->data, data, size);
	if (response_add_headers(response, document->content_type) < 0 ||
	    (gzip && !MHD_add_response_header(response, "Content-Encoding", "gzip"))) {
		supersede(body);
		return -ENOMEM;
	}
	replies->largest_body = MAX(replies->largest_body, size);
	*ret = body;
	return 0;
}

static int compress_body(const struct document *document, const struct body *plain,
			 struct body **ret)
{
	CLEANUP(deflateEnd)
	z_stream stream = { .next_in = (Bytef *)plain->data, .avail_in = plain->size };

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WRAPPER + GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;

	stream.avail_out = deflateBound(&stream, plain->size);
	CLEANUP(freep) char *data = malloc(stream.avail_out);
	stream.next_out = (Bytef *)data;
	if (!data || deflate(&stream, Z_FINISH) != Z_STREAM_END)
		return -ENOMEM;
	return make_body(plain->owner, document, true, data, stream.total_out, ret);
}

struct replies *replies_new(const struct shared_buffer *snapshots,
			    const struct shared_buffer *histories,
			    const struct server_totals *totals)
{
	struct replies *replies = malloc(sizeof(*replies));

	if (replies)
		*replies = (struct replies){ .snapshot.buffer = snapshots,
					     .history.buffer = histories,
					     .totals = totals };
	return replies;
}

static int render(struct replies *replies, const struct document *document,
		  struct buffer_copy *copy, char **ret, size_t *ret_size)
{
	struct document_input input = { .totals = replies->totals };
	struct snapshot snapshot;

	if (document->from_history) {
		input.history = copy->parts[0].iov_base;
		if (!history_valid(input.history, copy->parts[0].iov_len))
			return -EBADMSG;
	} else {
		input.snapshot = &snapshot;
		if (snapshot_decode(copy, &snapshot) < 0)
			return -EBADMSG;
		replies->stale_ns = snapshot.status.monotonic_ns + 2 * snapshot.status.interval_ns +
				    STALE_GRACE_NS;
	}
	return document->render(document, &input, ret, ret_size);
}

/* The copy of the buffer is not kept, since on a large host it is bigger than its documents. */
static int renew(struct replies *replies, struct cache *cache, const struct document *document,
		 struct body **body)
{
	uint64_t generation = shared_buffer_generation(cache->buffer);
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	CLEANUP(freep) char *data = NULL;
	size_t size;

	if (generation == cache->generation && *body)
		return 0;
	if (generation != 0 && generation == cache->unreadable)
		return -EBUSY;

	int r = shared_buffer_read(cache->buffer, &copy);
	if (r == -EBUSY)
		cache->unreadable = generation;
	if (r < 0)
		return r;
	if (TAKE(cache->generation, copy->generation) != copy->generation)
		forget(cache);
	if (*body)
		return 0;
	r = render(replies, document, copy, &data, &size);
	free(MOVE(copy));
	return r < 0 ? r : make_body(replies, document, false, data, size, body);
}

int replies_get(struct replies *replies, const struct document *document, bool gzip,
		struct MHD_Response **ret)
{
	struct cache *cache = document->from_history ? &replies->history : &replies->snapshot;
	struct body **bodies = cache->bodies[document - documents];

	int r = renew(replies, cache, document, &bodies[false]);
	if (r == 0 && document->must_be_fresh && clock_ns(CLOCK_MONOTONIC) > replies->stale_ns)
		r = -ESTALE;
	if (r == 0 && !bodies[gzip])
		r = compress_body(document, bodies[false], &bodies[true]);
	if (r == 0)
		*ret = bodies[gzip]->response;
	return r;
}

bool replies_over_budget(const struct replies *replies)
{
	return replies->superseded_bytes > SUPERSEDED_BYTES_MAX + replies->largest_body;
}

void replies_free(struct replies *replies)
{
	if (!replies)
		return;
	forget(&replies->snapshot);
	forget(&replies->history);
	free(replies);
}
