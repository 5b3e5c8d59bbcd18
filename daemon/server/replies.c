#include "daemon/server/replies.h"

#include "daemon/history/history.h"
#include "daemon/server/documents.h"
#include "daemon/server/scrapers.h"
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

struct bodies {
	struct body *plain;
	struct body *compressed;
};

/* A shared buffer, and the bodies that were made from one generation of it. */
struct cache {
	const struct shared_buffer *buffer;
	uint64_t generation; /* 0 before the first. */
	uint64_t unreadable; /* A generation that is not worth waiting for again. */
	struct bodies bodies[DOCUMENTS_MAX][VIEWER_USER]; /* For each of the other roles. */
};

struct replies {
	struct cache snapshot;
	struct cache history;
	struct bodies single; /* For the current request alone. */
	const struct server_totals *totals;
	uint32_t administrators[ADMINISTRATORS_MAX]; /* As of the snapshot. */
	size_t administrator_count;
	uint64_t stale_ns; /* When the snapshot turns stale. */
	struct scrapers scrapers;
	uint64_t reloaded_ns; /* As of the snapshot. */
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

static void forget_bodies(struct bodies *bodies)
{
	supersede(MOVE(bodies->plain));
	supersede(MOVE(bodies->compressed));
}

static void forget(struct cache *cache)
{
	for (size_t i = 0; i < DOCUMENTS_MAX; i++)
		for (enum viewer_role role = 0; role < VIEWER_USER; role++)
			forget_bodies(&cache->bodies[i][role]);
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

static struct viewer viewer_of(const struct replies *replies, const struct reply_request *request)
{
	struct viewer viewer = request->viewer;

	if (request->document->from_history)
		return (struct viewer){ .role = VIEWER_STRANGER };
	for (size_t i = 0; viewer.role == VIEWER_USER && i < replies->administrator_count; i++)
		if (replies->administrators[i] == viewer.uid)
			viewer.role = VIEWER_ADMINISTRATOR;
	if (viewer.role == VIEWER_USER && request->document->shows == SHOWS_FIGURES)
		viewer.role = VIEWER_STRANGER;
	return viewer;
}

static struct cache *cache_of(struct replies *replies, const struct document *document)
{
	return document->from_history ? &replies->history : &replies->snapshot;
}

static struct bodies *bodies_of(struct replies *replies, const struct reply_request *request)
{
	enum viewer_role role = viewer_of(replies, request).role;

	if (role == VIEWER_USER || request->argument || request->profile)
		return &replies->single;
	return &cache_of(replies, request->document)->bodies[request->document - documents][role];
}

static int take_snapshot(struct replies *replies, struct buffer_copy *copy, struct snapshot *ret)
{
	if (snapshot_decode(copy, ret) < 0 || ret->administrator_count > ADMINISTRATORS_MAX)
		return -EBADMSG;
	replies->stale_ns = ret->status.monotonic_ns + 2 * ret->status.interval_ns + STALE_GRACE_NS;
	/* New settings can change the labels of old series, whose totals are then no news. */
	if (replies->reloaded_ns != ret->status.reloaded_ns)
		scrapers_forget(&replies->scrapers);
	replies->reloaded_ns = ret->status.reloaded_ns;
	replies->administrator_count = ret->administrator_count;
	memcpy(replies->administrators, ret->administrators,
	       ret->administrator_count * sizeof(*ret->administrators));
	return 0;
}

static int render(struct replies *replies, const struct reply_request *request,
		  struct buffer_copy *copy)
{
	const struct document *document = request->document;
	struct document_input input = { .totals = replies->totals,
					.argument = request->argument,
					.profile = request->profile };
	CLEANUP(freep) char *data = NULL;
	struct snapshot snapshot;
	size_t size;

	if (document->from_history) {
		input.history = copy->parts[0].iov_base;
		if (!history_valid(input.history, copy->parts[0].iov_len))
			return -EBADMSG;
	} else {
		if (take_snapshot(replies, copy, &snapshot) < 0)
			return -EBADMSG;
		input.viewer = viewer_of(replies, request);
		snapshot_filter(&snapshot, input.viewer);
		input.snapshot = &snapshot;
	}

	struct bodies *bodies = bodies_of(replies, request);
	forget_bodies(bodies);
	int r = document->render(document, &input, &data, &size);
	return r < 0 ? r : make_body(replies, document, false, data, size, &bodies->plain);
}

/* On a crowded host the collector can lose its CPU for seconds in the middle of a write. That is no
 * sign that it is stuck, so it gets the same grace as between two writes. */
static int read_patiently(const struct cache *cache, const struct document *document,
			  struct buffer_copy **ret)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + STALE_GRACE_NS;
	int r;

	do
		r = shared_buffer_read_without(cache->buffer, snapshot_parts_with(document->omits),
					       ret);
	while (r == -EBUSY && clock_ns(CLOCK_MONOTONIC) < end_ns);
	return r;
}

/* The copy of the buffer is not kept, since on a large host it is bigger than its documents. */
static int renew(struct replies *replies, const struct reply_request *request)
{
	struct cache *cache = cache_of(replies, request->document);
	uint64_t generation = shared_buffer_generation(cache->buffer);
	CLEANUP(freep) struct buffer_copy *copy = NULL;

	if (generation == cache->generation && bodies_of(replies, request)->plain)
		return 0;
	if (generation != 0 && generation == cache->unreadable)
		return -EBUSY;

	int r = read_patiently(cache, request->document, &copy);
	if (r == -EBUSY)
		cache->unreadable = generation;
	if (r < 0)
		return r;
	if (cache->generation != copy->generation)
		forget(cache);
	cache->generation = copy->generation;
	return render(replies, request, copy);
}

/* Points *bodies at some for this request alone, if the scraper must see a series begin at 0. */
static int zero_new_series(struct replies *replies, const struct reply_request *request,
			   struct bodies **bodies)
{
	/* An administrator's series have other labels. */
	uint64_t id = request->scraper + viewer_of(replies, request).role;
	struct scrape_text text = { (*bodies)->plain->data, (*bodies)->plain->size,
				    replies->snapshot.generation };
	struct scrape_text zeroed;

	int r = scrapers_zero_new_series(&replies->scrapers, id, clock_ns(CLOCK_MONOTONIC), text,
					 &zeroed);
	if (r <= 0)
		return r;
	*bodies = &replies->single;
	forget_bodies(*bodies);
	r = make_body(replies, request->document, false, zeroed.data, zeroed.size,
		      &(*bodies)->plain);
	free(zeroed.data);
	return r;
}

int replies_get(struct replies *replies, const struct reply_request *request,
		struct MHD_Response **ret)
{
	/* Taken first, so that a delay of the server's own is not held against the collector. */
	uint64_t asked_ns = clock_ns(CLOCK_MONOTONIC);

	forget_bodies(&replies->single);
	int r = renew(replies, request);
	if (r < 0)
		return r;
	if (request->document->must_be_fresh && asked_ns > replies->stale_ns)
		return -ESTALE;

	struct bodies *bodies = bodies_of(replies, request);
	if (request->scraper && request->document->is_scraped)
		r = zero_new_series(replies, request, &bodies);
	if (r == 0 && request->gzip && !bodies->compressed)
		r = compress_body(request->document, bodies->plain, &bodies->compressed);
	if (r == 0)
		*ret = (request->gzip ? bodies->compressed : bodies->plain)->response;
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
	forget_bodies(&replies->single);
	scrapers_forget(&replies->scrapers);
	free(replies);
}
