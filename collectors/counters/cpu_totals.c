#include "collectors/counters/cpu_totals.h"

#include <vecmond/array.h>

#include <string.h>

static void account_done(struct account *account)
{
	bank_free(account->bank);
	free(account->events);
	free(account->groups);
}

int accounts_add(struct accounts *accounts, const struct event_plan *plan,
		 const struct perf_ops *ops, unsigned cpu)
{
	size_t at = 0;

	while (at < accounts->count && accounts->items[at].bank->cpu < cpu)
		at++;
	if (at < accounts->count && accounts->items[at].bank->cpu == cpu)
		return 0;

	struct account account = { bank_new(plan, ops, cpu),
				   calloc(plan->event_count, sizeof(*account.events)),
				   calloc(plan->group_count, sizeof(*account.groups)) };
	if (!account.bank || !account.events || !account.groups ||
	    !ARRAY_APPEND(accounts->items, accounts->count)) {
		account_done(&account);
		return -ENOMEM;
	}

	memmove(&accounts->items[at + 1], &accounts->items[at],
		(accounts->count - 1 - at) * sizeof(account));
	accounts->items[at] = account;
	return 0;
}

static bool groups_match(const struct event_plan *a, size_t in_a, const struct event_plan *b,
			 size_t in_b)
{
	return strcmp(a->groups[in_a].name, b->groups[in_b].name) == 0 &&
	       strcmp(a->pmus[a->groups[in_a].pmu].name, b->pmus[b->groups[in_b].pmu].name) == 0;
}

static void copy_totals(const struct accounts *from, struct accounts *to)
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

int accounts_carry_over(const struct accounts *old, const struct event_plan *plan,
			struct accounts *to)
{
	for (size_t i = 0; i < old->count; i++) {
		const struct bank *bank = old->items[i].bank;

		if (accounts_add(to, plan, bank->ops, bank->cpu) < 0)
			return -ENOMEM;
	}
	if (old->count)
		copy_totals(old, to);
	return 0;
}

void accounts_done(struct accounts *accounts)
{
	for (size_t i = 0; i < accounts->count; i++)
		account_done(&accounts->items[i]);
	free(accounts->items);
}

bool account_wants(const struct account *account, const struct planned_event *event)
{
	for (size_t i = 0; i < event->term_count; i++) {
		if (!account->bank->meters[event->terms[i].index].wanted)
			return false;
	}
	return event->term_count > 0;
}

int account_error(const struct account *account, const struct planned_event *event)
{
	int error = 0;

	for (size_t i = 0; !error && i < event->term_count; i++)
		error = bank_error(account->bank, event->terms[i].index);
	return error;
}

static void credit_event(const struct account *account, const struct planned_event *event,
			 struct event_total *total)
{
	bool all_have_run = true;

	/* Part of a sum is not the event, so nothing is added while a term is out. */
	total->coverage = 0;
	if (!account_wants(account, event) || account_error(account, event))
		return;

	total->coverage = 1;
	for (size_t i = 0; i < event->term_count; i++) {
		const struct meter *meter = &account->bank->meters[event->terms[i].index];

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

void account_credit(struct account *account)
{
	const struct event_plan *plan = account->bank->plan;

	for (size_t i = 0; i < plan->event_count; i++)
		credit_event(account, &plan->events[i], &account->events[i]);
	for (size_t i = 0; i < plan->group_count; i++)
		credit_group(account->bank, i, &account->groups[i]);
}
