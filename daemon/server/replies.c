#include "daemon/server/replies.h"

#include "daemon/formats/json/json.h"
#include "daemon/formats/metrics/metrics.h"
#include "daemon/history/history.h"
#include "daemon/wire/shared_buffer.h"
#include "daemon/wire/snapshot_wire.h"

#include <vecmond/snapshot.h>

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <zlib.h>

#define STALE_GRACE_NS (10 * NS_PER_S)
#define LARGE_JSON_BYTES (64 << 10)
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

struct replies {
	const struct shared_buffer *snapshots;
	const struct shared_buffer *histories;
	const struct server_totals *totals;

	uint64_t generation; /* Of the snapshot that the bodies come from; 0 before the first. */
	uint64_t stale_ns;   /* When that snapshot turns stale. */
	uint64_t unreadable; /* A generation that is not worth waiting for again. */
	uint64_t history_generation;

	struct body *bodies[DOCUMENT_COUNT][2]; /* Plain, and compressed. */
	size_t superseded_bytes;
	size_t largest_body;
};

static const char *content_type_of(enum document document)
{
	if (document == DOCUMENT_TEXT)
		return "text/plain; version=0.0.4; charset=utf-8";
	if (document == DOCUMENT_OPENMETRICS)
		return "application/openmetrics-text; version=1.0.0; charset=utf-8";
	return "application/json";
}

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

static void forget(struct replies *replies, enum document document)
{
	supersede(MOVE(replies->bodies[document][false]));
	supersede(MOVE(replies->bodies[document][true]));
}

/* Copies data, whose buffer has room to spare that a slow client would hold on to. */
static int remember(struct replies *replies, enum document document, bool gzip, const char *data,
		    size_t size)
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
	if (response_add_headers(response, content_type_of(document)) < 0 ||
	    (gzip && !MHD_add_response_header(response, "Content-Encoding", "gzip"))) {
		supersede(body);
		return -ENOMEM;
	}
	replies->bodies[document][gzip] = body;
	replies->largest_body = MAX(replies->largest_body, size);
	return 0;
}

static int print_json(cJSON *tree, char **ret, size_t *ret_size)
{
	char *text = tree ? cJSON_PrintUnformatted(tree) : NULL;

	cJSON_Delete(tree);
	if (!text)
		return -ENOMEM;
	/* A final newline, for people who use curl, takes the place of the NUL. */
	*ret_size = strlen(text) + 1;
	text[*ret_size - 1] = '\n';
	/* A tree is many times the size of its text, in small blocks that free() does
	 * not return. */
	if (*ret_size > LARGE_JSON_BYTES)
		malloc_trim(0);
	*ret = text;
	return 0;
}

static int render_history(struct replies *replies, char **ret, size_t *ret_size)
{
	CLEANUP(freep) struct buffer_copy *copy = NULL;

	int r = shared_buffer_read(replies->histories, &copy);
	if (r < 0)
		return r;
	if (!history_valid(copy->parts[0].iov_base, copy->parts[0].iov_len))
		return -EBADMSG;
	replies->history_generation = copy->generation;
	return print_json(json_history(copy->parts[0].iov_base), ret, ret_size);
}

static int render(struct replies *replies, enum document document, const struct snapshot *snapshot,
		  char **ret, size_t *ret_size)
{
	static cJSON *(*const builders[DOCUMENT_COUNT])(const struct snapshot *) = {
		[DOCUMENT_STATUS] = json_status,       [DOCUMENT_CPUS] = json_cpus,
		[DOCUMENT_WORKLOADS] = json_workloads, [DOCUMENT_PROCESSES] = json_processes,
		[DOCUMENT_FINDINGS] = json_findings,
	};

	if (document == DOCUMENT_HISTORY)
		return render_history(replies, ret, ret_size);
	if (builders[document])
		return print_json(builders[document](snapshot), ret, ret_size);
	return metrics_render(snapshot, replies->totals,
			      document == DOCUMENT_TEXT ? FORMAT_TEXT : FORMAT_OPENMETRICS, ret,
			      ret_size);
}

static int compress_body(const struct body *plain, char **ret, size_t *ret_size)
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
	*ret = MOVE(data);
	*ret_size = stream.total_out;
	return 0;
}

static int ensure_body(struct replies *replies, enum document document, bool gzip,
		       const struct snapshot *snapshot)
{
	CLEANUP(freep) char *data = NULL;
	size_t size;

	if (replies->bodies[document][gzip])
		return 0;
	int r = gzip ? compress_body(replies->bodies[document][false], &data, &size)
		     : render(replies, document, snapshot, &data, &size);
	return r < 0 ? r : remember(replies, document, gzip, data, size);
}

struct replies *replies_new(const struct shared_buffer *snapshots,
			    const struct shared_buffer *histories,
			    const struct server_totals *totals)
{
	struct replies *replies = malloc(sizeof(*replies));

	if (replies)
		*replies = (struct replies){ .snapshots = snapshots,
					     .histories = histories,
					     .totals = totals };
	return replies;
}

/* The copy of the snapshot lasts only for this call, since on a large host it is bigger than its
 * documents. wanted is DOCUMENT_COUNT to render nothing. */
static int read_snapshot(struct replies *replies, enum document wanted)
{
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	struct snapshot snapshot;

	int r = shared_buffer_read(replies->snapshots, &copy);
	if (r >= 0)
		r = snapshot_decode(copy, &snapshot);
	if (r < 0)
		return r;

	if (copy->generation != replies->generation)
		for (enum document document = 0; document < DOCUMENT_HISTORY; document++)
			forget(replies, document);
	replies->generation = copy->generation;
	replies->stale_ns =
		snapshot.status.monotonic_ns + 2 * snapshot.status.interval_ns + STALE_GRACE_NS;
	return wanted == DOCUMENT_COUNT ? 0 : ensure_body(replies, wanted, false, &snapshot);
}

static int follow_snapshot(struct replies *replies, enum document wanted)
{
	uint64_t generation = shared_buffer_generation(replies->snapshots);

	if (generation == 0)
		return -ENODATA;
	if (generation == replies->unreadable)
		return -EBUSY;
	if (generation == replies->generation &&
	    (wanted == DOCUMENT_COUNT || replies->bodies[wanted][false]))
		return 0;

	int r = read_snapshot(replies, wanted);
	if (r == -EBUSY)
		replies->unreadable = generation;
	return r;
}

static int follow_history(struct replies *replies)
{
	if (shared_buffer_generation(replies->histories) != replies->history_generation)
		forget(replies, DOCUMENT_HISTORY);
	return ensure_body(replies, DOCUMENT_HISTORY, false, NULL);
}

static bool is_stale(const struct replies *replies)
{
	return clock_ns(CLOCK_MONOTONIC) > replies->stale_ns;
}

int replies_health(struct replies *replies)
{
	int r = follow_snapshot(replies, DOCUMENT_COUNT);

	return r == 0 && is_stale(replies) ? -ESTALE : r;
}

int replies_get(struct replies *replies, enum document document, bool gzip,
		struct MHD_Response **ret)
{
	int r = document == DOCUMENT_HISTORY ? follow_history(replies)
					     : follow_snapshot(replies, document);
	if (r < 0)
		return r;
	/* JSON says how old it is. In a scrape, frozen counters would pass for an idle host. */
	if (document <= DOCUMENT_OPENMETRICS && is_stale(replies))
		return -ESTALE;

	r = gzip ? ensure_body(replies, document, true, NULL) : 0;
	if (r == 0)
		*ret = replies->bodies[document][gzip]->response;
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
	for (enum document document = 0; document < DOCUMENT_COUNT; document++)
		forget(replies, document);
	free(replies);
}
