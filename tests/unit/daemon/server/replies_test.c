#include "daemon/formats/metrics/totals.h"
#include "daemon/server/documents.h"
#include "daemon/server/replies.h"
#include "daemon/wire/shared_buffer.h"
#include "daemon/wire/snapshot_wire.h"
#include "tests/fakes/sample_snapshot.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <pthread.h>

static const struct server_totals totals;
static struct shared_buffer snapshots;
static struct sample *sample;

static void post_sample(uint64_t age_ns)
{
	sample = sample_new(4, 3);
	sample->snapshot.status.interval_ns = NS_PER_S;
	sample->snapshot.status.monotonic_ns = clock_ns(CLOCK_MONOTONIC) - age_ns;
	ck_assert_int_eq(shared_buffer_open("test", &snapshots), 0);
	ck_assert_int_eq(snapshot_post(&snapshots, &sample->snapshot), 0);
}

static void drop_sample(void)
{
	shared_buffer_close(&snapshots);
	sample_free(sample);
}

static int ask(const char *path)
{
	struct replies *replies = replies_new(&snapshots, NULL, &totals);
	const struct reply_request request = { .document = document_find(path, FORMAT_TEXT) };
	struct MHD_Response *response;

	int r = replies_get(replies, &request, &response);
	replies_free(replies);
	return r;
}

START_TEST(old_snapshot_fails_a_scrape_but_not_the_json)
{
	post_sample(13 * NS_PER_S);
	ck_assert_int_eq(ask("/metrics"), -ESTALE);
	ck_assert_int_eq(ask("/api/v1/status"), 0);
	drop_sample();
}
END_TEST

static void *post_after_a_pause(void *unused)
{
	usleep(1500000); /* Longer than one shared_buffer_read() waits. */
	snapshot_post(&snapshots, &sample->snapshot);
	return unused;
}

START_TEST(collector_that_pauses_in_a_write_is_waited_for)
{
	pthread_t collector;

	post_sample(0);
	ck_assert_int_lt(shared_buffer_write(&snapshots, &(struct iovec){ NULL, 8 }, 1), 0);
	ck_assert_int_eq(pthread_create(&collector, NULL, post_after_a_pause, NULL), 0);
	ck_assert_int_eq(ask("/metrics"), 0);
	pthread_join(collector, NULL);
	drop_sample();
}
END_TEST

static char *render_without(const struct document *document, unsigned bulk)
{
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	struct snapshot snapshot;
	const struct document_input input = { .snapshot = &snapshot, .totals = &totals };
	CLEANUP(freep) char *text = NULL;
	size_t size;

	ck_assert_int_eq(shared_buffer_read_without(&snapshots, snapshot_parts_with(bulk), &copy),
			 0);
	ck_assert_int_eq(snapshot_decode(copy, &snapshot), 0);
	ck_assert_uint_eq(snapshot.process_count, bulk & BULK_PROCESSES ? 0 : 3);
	ck_assert_int_eq(document->render(document, &input, &text, &size), 0);
	return strndup(text, size);
}

START_TEST(no_document_misses_the_records_that_it_omits)
{
	post_sample(0);
	for (const struct document *each = documents; each < documents + document_count; each++) {
		if (each->from_history || each->from_profile)
			continue;

		CLEANUP(freep) char *from_all = render_without(each, 0);
		CLEANUP(freep) char *from_part = render_without(each, each->omits);
		ck_assert_msg(strcmp(from_all, from_part) == 0, "%s differs", each->path);
	}
	drop_sample();
}
END_TEST

UNIT_SUITE("replies", old_snapshot_fails_a_scrape_but_not_the_json,
	   collector_that_pauses_in_a_write_is_waited_for,
	   no_document_misses_the_records_that_it_omits)
