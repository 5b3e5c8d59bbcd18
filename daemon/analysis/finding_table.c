#include "daemon/analysis/finding_table.h"

#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

/* Every resolved finding stays for a while, and the last few serious ones for a day. */
#define RECENT_NS (600 * NS_PER_S)
#define MEMORABLE_NS (24 * 3600 * NS_PER_S)
#define MEMORABLE_MAX 20

void finding_table_init(struct finding_table *table, struct string_table *strings,
			finding_listener *listener)
{
	*table = (struct finding_table){ .strings = strings, .listener = listener };
	TAILQ_INIT(&table->entries);
}

static bool is_resolved(const struct finding_entry *entry)
{
	return entry->finding.state == STATE_RESOLVED;
}

static void drop(struct finding_table *table, struct finding_entry *entry)
{
	TAILQ_REMOVE(&table->entries, entry, link);
	table->count--;
	free(entry);
}

static struct finding_entry *append(struct finding_table *table)
{
	struct finding_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->announced = -1;
	TAILQ_INSERT_TAIL(&table->entries, entry, link);
	table->count++;
	return entry;
}

static struct finding_entry *find_or_add(struct finding_table *table, const char *id)
{
	struct finding_entry *entry, *oldest = NULL;

	TAILQ_FOREACH(entry, &table->entries, link) {
		if (entry->in_use)
			continue;
		if (strcmp(entry->finding.id, id) == 0)
			return entry;
		oldest = entry;
	}
	if (oldest && table->count >= table->limit)
		drop(table, oldest);
	return append(table);
}

static void resolve(struct finding_table *table, struct finding_entry *entry, enum outcome outcome,
		    uint64_t now_ns)
{
	shares_give_back(&table->shares, entry->holder);
	entry->finding.outcome = outcome;
	entry->finding.state = STATE_RESOLVED;
	entry->finding.resolved_ns = now_ns;
	entry->age_ns = 0;
	table->open_count--;
	finding_table_commit(table, entry);
}

/* Whether an open finding must make room for a new one. Its holder must lead by more than one, or
 * the two findings would keep displacing each other. */
static bool gives_way(const struct finding_table *table, const struct finding_entry *entry,
		      enum severity severity, struct holder holder)
{
	int lead = shares_lead(&table->shares, entry->holder, holder);
	bool holds_none = shares_held(&table->shares, holder, entry->holder) == 0;
	bool same_holder = memcmp(&entry->holder, &holder, sizeof(holder)) == 0;

	if (entry->finding.severity <= SEVERITY_INFO)
		return severity > SEVERITY_INFO || lead > 1;
	return severity > SEVERITY_INFO &&
	       (lead > 1 || (entry->finding.severity < severity && (same_holder || holds_none)));
}

static bool make_room(struct finding_table *table, enum severity severity, struct holder holder,
		      uint64_t now_ns)
{
	struct finding_entry *entry, *least = NULL;

	if (table->open_count < table->limit - (severity == SEVERITY_INFO ? table->limit / 2 : 0))
		return true;
	TAILQ_FOREACH(entry, &table->entries, link)
		if (!is_resolved(entry) && gives_way(table, entry, severity, holder) &&
		    (!least || entry->finding.severity < least->finding.severity))
			least = entry;
	if (least)
		resolve(table, least, OUTCOME_UNOBSERVED, now_ns);
	return least;
}

struct finding_entry *finding_table_open(struct finding_table *table, const char *id,
					 enum severity severity, struct holder holder,
					 uint64_t now_ns)
{
	struct finding_entry *entry =
		make_room(table, severity, holder, now_ns) ? find_or_add(table, id) : NULL;

	if (!entry)
		return NULL;
	TEXT_COPY(entry->finding.id, id);
	entry->finding.state = STATE_ACTIVE;
	entry->finding.outcome = OUTCOME_NONE;
	entry->finding.resolved_ns = 0;
	entry->holder = holder;
	entry->in_use = true;
	shares_take(&table->shares, holder);
	table->open_count++;
	return entry;
}

static void tell(const struct finding_table *table, enum finding_event event,
		 const struct finding_entry *entry)
{
	if (table->listener)
		table->listener(event, table->strings, &entry->finding);
}

void finding_table_commit(struct finding_table *table, struct finding_entry *entry)
{
	const struct finding *finding = &entry->finding;

	TAILQ_REMOVE(&table->entries, entry, link);
	TAILQ_INSERT_HEAD(&table->entries, entry, link);
	if (entry->ticket)
		return;
	entry->listed = true;
	table->generation++;

	if (!finding->silence[0] && (int)finding->severity > entry->announced) {
		table->raised[finding->kind][finding->severity]++;
		tell(table, entry->announced < 0 ? FINDING_RAISED : FINDING_WORSENED, entry);
		entry->announced = (int)finding->severity;
		entry->announced_caller = frame_is_known(&finding->stack.caller);
	}
	if (!finding->silence[0] && entry->announced > SEVERITY_INFO &&
	    frame_is_known(&finding->stack.caller) && !entry->announced_caller) {
		entry->announced_caller = true;
		tell(table, FINDING_LOCATED, entry);
	}
	if (is_resolved(entry) && entry->announced >= 0) {
		entry->announced = -1;
		tell(table, FINDING_RESOLVED, entry);
	}
}

bool finding_entry_is_displaced(const struct finding_entry *entry)
{
	return entry->in_use && is_resolved(entry);
}

void finding_table_close(struct finding_table *table, struct finding_entry *entry,
			 enum outcome outcome, uint64_t now_ns)
{
	if (!is_resolved(entry))
		resolve(table, entry, outcome, now_ns);
	entry->in_use = false;
}

struct finding_entry *finding_table_find_ticket(const struct finding_table *table, uint64_t ticket)
{
	struct finding_entry *entry;

	TAILQ_FOREACH(entry, &table->entries, link)
		if (entry->ticket == ticket)
			break;
	return entry;
}

void finding_table_expire(struct finding_table *table, uint64_t elapsed_ns)
{
	struct finding_entry *next = TAILQ_FIRST(&table->entries);
	size_t resolved = 0, memorable = 0;

	while (next) {
		struct finding_entry *entry = next;

		next = TAILQ_NEXT(entry, link);
		if (entry->in_use)
			continue;
		entry->age_ns += elapsed_ns;

		bool wanted = entry->age_ns < RECENT_NS ||
			      (entry->finding.severity > SEVERITY_INFO &&
			       entry->age_ns < MEMORABLE_NS && memorable++ < MEMORABLE_MAX);
		if (!wanted || table->open_count + ++resolved > table->limit)
			drop(table, entry);
	}
}

size_t finding_table_list(const struct finding_table *table, struct finding findings[])
{
	const struct finding_entry *entry;
	size_t count = 0;

	for (enum finding_state state = STATE_ACTIVE; state < STATE_RESOLVED; state++)
		for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_INFO; severity--)
			TAILQ_FOREACH(entry, &table->entries, link)
				if (entry->listed && entry->finding.state == state &&
				    (int)entry->finding.severity == severity)
					findings[count++] = entry->finding;
	TAILQ_FOREACH(entry, &table->entries, link)
		if (entry->listed && is_resolved(entry))
			findings[count++] = entry->finding;
	return count;
}

int finding_table_restore(struct finding_table *table, const struct finding *finding,
			  uint64_t now_ns)
{
	struct finding_entry *entry = append(table);

	if (!entry)
		return -ENOMEM;
	entry->finding = *finding;
	if (!is_resolved(entry)) {
		entry->finding.state = STATE_RESOLVED;
		entry->finding.outcome = OUTCOME_UNOBSERVED;
		entry->finding.resolved_ns = now_ns;
	}
	entry->age_ns = now_ns - MIN(entry->finding.resolved_ns, now_ns);
	entry->listed = true;
	return 0;
}

void finding_table_done(struct finding_table *table)
{
	while (!TAILQ_EMPTY(&table->entries))
		drop(table, TAILQ_FIRST(&table->entries));
}
