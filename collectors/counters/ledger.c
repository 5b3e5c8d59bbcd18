#include "collectors/counters/ledger.h"

#include <string.h>

static void ledger_done(struct ledger *ledger)
{
	bank_free(ledger->bank);
	free(ledger->events);
	free(ledger->groups);
}

int ledgers_add(struct ledgers *ledgers, const struct event_plan *plan, const struct perf_ops *ops,
		unsigned cpu)
{
	struct ledger *items = reallocarray(ledgers->items, ledgers->count + 1, sizeof(*items));
	if (!items)
		return -ENOMEM;
	ledgers->items = items;

	struct ledger ledger = { bank_new(plan, ops, cpu),
				 calloc(plan->event_count, sizeof(*ledger.events)),
				 calloc(plan->group_count, sizeof(*ledger.groups)) };
	if (!ledger.bank || !ledger.events || !ledger.groups) {
		ledger_done(&ledger);
		return -ENOMEM;
	}

	size_t at = ledgers->count++;
	for (; at > 0 && items[at - 1].bank->cpu > cpu; at--)
		items[at] = items[at - 1];
	items[at] = ledger;
	return 0;
}

static bool groups_match(const struct event_plan *a, size_t in_a, const struct event_plan *b,
			 size_t in_b)
{
	return strcmp(a->groups[in_a].name, b->groups[in_b].name) == 0 &&
	       strcmp(a->pmus[a->groups[in_a].pmu].name, b->pmus[b->groups[in_b].pmu].name) == 0;
}

static void copy_totals(const struct ledgers *from, struct ledgers *to)
{
	const struct event_plan *old = from->items[0].bank->plan, *plan = to->items[0].bank->plan;

	for (size_t i = 0; i < old->event_count; i++) {
		for (size_t j = 0; j < plan->event_count; j++) {
			bool same = event_records_match(&old->events[i].record,
							&plan->events[j].record);

			for (size_t k = 0; same && k < from->count; k++)
				to->items[k].events[j] = from->items[k].events[i];
		}
	}
	for (size_t i = 0; i < old->group_count; i++) {
		for (size_t j = 0; j < plan->group_count; j++) {
			bool same = groups_match(old, i, plan, j);

			for (size_t k = 0; same && k < from->count; k++)
				to->items[k].groups[j] = from->items[k].groups[i];
		}
	}
}

int ledgers_carry_over(const struct ledgers *old, const struct event_plan *plan,
		       struct ledgers *ret)
{
	CLEANUP(ledgers_done) struct ledgers ledgers = { 0 };

	for (size_t i = 0; i < old->count; i++) {
		const struct bank *bank = old->items[i].bank;

		if (ledgers_add(&ledgers, plan, bank->ops, bank->cpu) < 0)
			return -ENOMEM;
	}
	if (old->count)
		copy_totals(old, &ledgers);
	*ret = TAKE(ledgers, (struct ledgers){ 0 });
	return 0;
}

void ledgers_done(struct ledgers *ledgers)
{
	for (size_t i = 0; i < ledgers->count; i++)
		ledger_done(&ledgers->items[i]);
	free(ledgers->items);
	*ledgers = (struct ledgers){ 0 };
}

bool ledger_wants(const struct ledger *ledger, const struct planned_event *event)
{
	for (size_t i = 0; i < event->term_count; i++) {
		if (!ledger->bank->meters[event->terms[i].index].wanted)
			return false;
	}
	return event->term_count > 0;
}

int ledger_error(const struct ledger *ledger, const struct planned_event *event)
{
	int error = 0;

	for (size_t i = 0; !error && i < event->term_count; i++)
		error = bank_error(ledger->bank, event->terms[i].index);
	return error;
}

static void credit_event(const struct ledger *ledger, const struct planned_event *event,
			 struct event_total *total)
{
	bool all_have_run = true;

	/* Part of a sum is not the event, so nothing is added while a term is out. */
	total->coverage = 0;
	if (!ledger_wants(ledger, event) || ledger_error(ledger, event))
		return;

	total->coverage = 1;
	for (size_t i = 0; i < event->term_count; i++) {
		const struct meter *meter = &ledger->bank->meters[event->terms[i].index];

		total->value += meter->step.value * event->terms[i].weight;
		total->raw += meter->step.raw * event->terms[i].weight;
		total->coverage = MIN(total->coverage, step_coverage(&meter->step));
		all_have_run &= meter->has_run;
	}
	total->measured |= all_have_run;
}

/* A group keeps its name when it is split, and then has the times of its least covered part. */
static void credit_group(const struct bank *bank, size_t group, struct group_total *total)
{
	const struct step *worst = NULL;

	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		const struct step *step = &bank->meters[i].step;

		if (bank->plan->counters[i].group == group && step->enabled_ns &&
		    (!worst || step_coverage(step) < step_coverage(worst)))
			worst = step;
	}
	if (worst) {
		total->enabled_ns += worst->enabled_ns;
		total->running_ns += worst->running_ns;
	}
}

void ledger_credit(struct ledger *ledger)
{
	const struct event_plan *plan = ledger->bank->plan;

	for (size_t i = 0; i < plan->event_count; i++)
		credit_event(ledger, &plan->events[i], &ledger->events[i]);
	for (size_t i = 0; i < plan->group_count; i++)
		credit_group(ledger->bank, i, &ledger->groups[i]);
}
