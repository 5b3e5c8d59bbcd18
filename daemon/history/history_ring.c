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
