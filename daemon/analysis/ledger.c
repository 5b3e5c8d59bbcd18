#include "daemon/analysis/ledger.h"

#include "daemon/json/json.h"

#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

/* Every resolved finding stays for a while, and the last few serious ones for a day. */
#define RECENT_NS (600 * NS_PER_S)
#define MEMORABLE_NS (24 * 3600 * NS_PER_S)
#define MEMORABLE_MAX 20

/* The state file has room for this many at their largest. */
#define STORED_MAX 512

void ledger_init(struct ledger *ledger, finding_listener *listener)
{
	*ledger = (struct ledger){ .listener = listener };
	TAILQ_INIT(&ledger->entries);
}

static bool is_resolved(const struct ledger_entry *entry)
{
	return entry->finding.state == STATE_RESOLVED;
}

static void drop(struct ledger *ledger, struct ledger_entry *entry)
{
	TAILQ_REMOVE(&ledger->entries, entry, link);
	ledger->count--;
	free(entry);
}

static struct ledger_entry *append(struct ledger *ledger)
{
	struct ledger_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->announced = -1;
	TAILQ_INSERT_TAIL(&ledger->entries, entry, link);
	ledger->count++;
	return entry;
}

static struct ledger_entry *find_or_add(struct ledger *ledger, const char *id)
{
	struct ledger_entry *entry, *oldest = NULL;

	TAILQ_FOREACH(entry, &ledger->entries, link) {
		if (!is_resolved(entry))
			continue;
		if (strcmp(entry->finding.id, id) == 0)
			return entry;
		oldest = entry;
	}
	if (oldest && ledger->count >= ledger->limit)
		drop(ledger, oldest);
	return append(ledger);
}

struct ledger_entry *ledger_open(struct ledger *ledger, const char *id, enum severity severity)
{
	size_t room = ledger->limit - (severity == SEVERITY_INFO ? ledger->limit / 2 : 0);
	struct ledger_entry *entry = ledger->open_count < room ? find_or_add(ledger, id) : NULL;

	if (!entry)
		return NULL;
	TEXT_COPY(entry->finding.id, id);
	entry->finding.state = STATE_ACTIVE;
	entry->finding.resolved_ns = 0;
	ledger->open_count++;
	return entry;
}

static void tell(const struct ledger *ledger, enum finding_event event,
		 const struct ledger_entry *entry)
{
	if (ledger->listener)
		ledger->listener(event, &entry->finding);
}

void ledger_commit(struct ledger *ledger, struct ledger_entry *entry)
{
	const struct finding *finding = &entry->finding;

	TAILQ_REMOVE(&ledger->entries, entry, link);
	TAILQ_INSERT_HEAD(&ledger->entries, entry, link);
	if (entry->ticket)
		return;
	entry->listed = true;
	ledger->generation++;

	if (!finding->silence[0] && (int)finding->severity > entry->announced) {
		ledger->raised[finding->kind][finding->severity]++;
		tell(ledger, entry->announced < 0 ? FINDING_RAISED : FINDING_WORSENED, entry);
		entry->announced = (int)finding->severity;
	}
	if (is_resolved(entry) && TAKE(entry->announced, -1) >= 0)
		tell(ledger, FINDING_RESOLVED, entry);
}

void ledger_resolve(struct ledger *ledger, struct ledger_entry *entry, uint64_t now_ns)
{
	entry->finding.state = STATE_RESOLVED;
	entry->finding.resolved_ns = now_ns;
	ledger->open_count--;
	ledger_commit(ledger, entry);
}

struct ledger_entry *ledger_find_ticket(const struct ledger *ledger, uint64_t ticket)
{
	struct ledger_entry *entry;

	TAILQ_FOREACH(entry, &ledger->entries, link)
		if (entry->ticket == ticket)
			break;
	return entry;
}

void ledger_expire(struct ledger *ledger, uint64_t now_ns)
{
	struct ledger_entry *next = TAILQ_FIRST(&ledger->entries);
	size_t resolved = 0, memorable = 0;

	while (next) {
		struct ledger_entry *entry = next;
		uint64_t resolved_ns = entry->finding.resolved_ns;

		next = TAILQ_NEXT(entry, link);
		if (!is_resolved(entry))
			continue;
		bool wanted = now_ns < resolved_ns + RECENT_NS ||
			      (entry->finding.severity > SEVERITY_INFO &&
			       now_ns < resolved_ns + MEMORABLE_NS && memorable++ < MEMORABLE_MAX);
		if (!wanted || ledger->open_count + ++resolved > ledger->limit)
			drop(ledger, entry);
	}
}

size_t ledger_list(const struct ledger *ledger, struct finding findings[])
{
	const struct ledger_entry *entry;
	size_t count = 0;

	for (enum finding_state state = STATE_ACTIVE; state < STATE_RESOLVED; state++)
		for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_INFO; severity--)
			TAILQ_FOREACH(entry, &ledger->entries, link)
				if (entry->listed && entry->finding.state == state &&
				    (int)entry->finding.severity == severity)
					findings[count++] = entry->finding;
	TAILQ_FOREACH(entry, &ledger->entries, link)
		if (entry->listed && is_resolved(entry))
			findings[count++] = entry->finding;
	return count;
}

cJSON *ledger_to_json(const struct ledger *ledger)
{
	CLEANUP(cJSON_Deletep) cJSON *array = cJSON_CreateArray();
	CLEANUP(freep) struct finding *findings = calloc(ledger->count + 1, sizeof(*findings));
	if (!array || !findings)
		return NULL;

	size_t count = ledger_list(ledger, findings);
	for (size_t i = 0; i < MIN(count, STORED_MAX); i++)
		if (!cJSON_AddItemToArray(array, json_finding(&findings[i])))
			return NULL;
	return MOVE(array);
}

int ledger_from_json(struct ledger *ledger, const cJSON *array, uint64_t now_ns)
{
	const cJSON *object;

	if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > STORED_MAX)
		return -EBADMSG;
	cJSON_ArrayForEach(object, array) {
		struct finding finding;

		int r = json_read_finding(object, &finding);
		if (r < 0)
			return r;

		struct ledger_entry *entry = append(ledger);
		if (!entry)
			return -ENOMEM;
		if (finding.state != STATE_RESOLVED)
			finding.resolved_ns = now_ns;
		finding.state = STATE_RESOLVED;
		entry->finding = finding;
		entry->listed = true;
	}
	return 0;
}

void ledger_done(struct ledger *ledger)
{
	while (!TAILQ_EMPTY(&ledger->entries))
		drop(ledger, TAILQ_FIRST(&ledger->entries));
}
