/* Conveniences over sd-event, with times in nanoseconds on CLOCK_MONOTONIC. */
#pragma once

#include <vecmond/base.h>

#include <systemd/sd-event.h>

/* sd-event's own default lets a timer be 250 ms late. */
#define TIMER_ACCURACY_US 1000

/* Adds a timer that is off until timer_set(). */
static inline int timer_add(sd_event *loop, sd_event_time_handler_t handler, void *context,
			    sd_event_source **ret)
{
	return sd_event_add_time(loop, ret, CLOCK_MONOTONIC, UINT64_MAX, TIMER_ACCURACY_US, handler,
				 context);
}

/* Makes the timer fire once, at this time. */
static inline void timer_set(sd_event_source *timer, uint64_t at_ns)
{
	sd_event_source_set_time(timer, at_ns / NS_PER_US);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}
