#include "daemon/history/history_ring.h"

#include <string.h>

struct history *history_new(void)
{
	return calloc(1, sizeof(struct history));
}

size_t history_size(void)
{
	return sizeof(struct history);
}

uint64_t history_generation(const struct history *history)
{
	return history->generation;
}

static bool mark_valid(const struct history_mark *mark)
{
	return mark->kind < KIND_COUNT && mark->severity < SEVERITY_COUNT &&
	       memchr(mark->id, '\0', sizeof(mark->id)) &&
	       memchr(mark->workload, '\0', sizeof(mark->workload));
}

bool history_valid(const void *data, size_t size)
{
	const struct history *history = data;

	if (size != sizeof(*history) || history->point_count > HISTORY_POINTS ||
	    history->start_count > HISTORY_STARTS || history->mark_count > HISTORY_MARKS)
		return false;
	for (uint32_t i = 0; i < history->mark_count; i++)
		if (!mark_valid(&history->marks[i]))
			return false;
	return true;
}

static void drop_oldest_point(struct history *history)
{
	history->first_point = (history->first_point + 1) % HISTORY_POINTS;
	history->point_count--;
}

void history_add_point(struct history *history, const struct history_point *point)
{
	if (history->point_count == HISTORY_POINTS)
		drop_oldest_point(history);
	history->points[(history->first_point + history->point_count++) % HISTORY_POINTS] = *point;
}

void history_add_start(struct history *history, uint64_t time_ns)
{
	if (history->start_count == HISTORY_STARTS)
		memmove(history->starts, history->starts + 1,
			--history->start_count * sizeof(history->starts[0]));
	history->starts[history->start_count++] = time_ns;
}

static struct history_point *point_at(struct history *history, size_t index)
{
	return &history->points[(history->first_point + index) % HISTORY_POINTS];
}

void history_merge_point(struct history *history, const struct history_point *point)
{
	/* A stored time has lost its fraction of a second. */
	const uint64_t apart_ns = HISTORY_STEP_NS - 2 * NS_PER_S;
	uint32_t later = 0;

	for (uint32_t i = 0; i < history->point_count; i++) {
		uint64_t time_ns = history_point(history, i)->time_ns;

		if (MAX(time_ns, point->time_ns) - MIN(time_ns, point->time_ns) < apart_ns)
			return;
		later += time_ns > point->time_ns;
	}
	if (later == HISTORY_POINTS)
		return;
	history_add_point(history, point);

	uint32_t place = history->point_count - 1;
	for (; later > 0; later--, place--)
		*point_at(history, place) = *point_at(history, place - 1);
	*point_at(history, place) = *point;
	history->generation++;
}

void history_merge_start(struct history *history, uint64_t time_ns)
{
	uint32_t later = 0;

	for (uint32_t i = 0; i < history->start_count; i++) {
		if (history->starts[i] / NS_PER_S == time_ns / NS_PER_S)
			return;
		later += history->starts[i] > time_ns;
	}
	if (later == HISTORY_STARTS)
		return;
	history_add_start(history, time_ns);

	uint64_t *place = &history->starts[history->start_count - 1 - later];
	memmove(place + 1, place, later * sizeof(*place));
	*place = time_ns;
	history->generation++;
}

/* What lies ahead was recorded before the wall clock was set back, and would be out of order. */
static bool in_last_hour(uint64_t time_ns, uint64_t now_ns)
{
	return time_ns <= now_ns && now_ns - time_ns <= HISTORY_SPAN_NS;
}

void history_forget_outside_hour(struct history *history, uint64_t now_ns)
{
	uint32_t starts = 0, marks = 0;

	while (history->point_count > 0 &&
	       history_point(history, history->point_count - 1)->time_ns > now_ns)
		history->point_count--;
	while (history->point_count > 0 &&
	       !in_last_hour(history_point(history, 0)->time_ns, now_ns))
		drop_oldest_point(history);

	for (uint32_t i = 0; i < history->start_count; i++)
		if (in_last_hour(history->starts[i], now_ns))
			history->starts[starts++] = history->starts[i];
	history->start_count = starts;

	for (uint32_t i = 0; i < history->mark_count; i++)
		if (in_last_hour(history->marks[i].end_ns, now_ns))
			history->marks[marks++] = history->marks[i];
	history->mark_count = marks;
}
