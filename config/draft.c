#include "config/draft.h"

#include "config/values.h"

#include <vecmond/array.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define LABEL_MAX 32
#define DEFAULT_STATE_DIRECTORY "/var/lib/vecmond"

/* Where a key was last set; empty while it has its default. */
struct mark {
	struct place place;
	const char *value;
};

/* One section, however many headers it is spread under. */
struct part {
	enum section_id id;
	size_t index; /* Among the sections of its sort. */
	struct place place;
	struct mark marks[SECTION_KEYS_MAX];
};

struct draft {
	struct settings *settings;
	struct problem *problem;
	struct part *parts; /* The unnamed sections by id, then the named ones. */
	size_t part_count;
	struct part *current;
};

/* Puts the place in front of the problem's reason. */
static int blame(struct draft *draft, struct place place, int error)
{
	struct problem *problem = draft->problem;

	if (error != -EINVAL)
		return error;
	if (place.line)
		return problem_set(problem, error, "%s:%u: %s", place.text, place.line,
				   problem->reason);
	return problem_set(problem, error, "command line: %.100s: %s", place.text, problem->reason);
}

#define REFUSE(draft, place, ...)                                                                  \
	blame(draft, place, problem_set((draft)->problem, -EINVAL, __VA_ARGS__))

static void *field_of(const struct draft *draft, const struct part *part, const struct key *key)
{
	return (char *)section_base(draft->settings, part->id, part->index) + key->offset;
}

static int add_part(struct draft *draft, struct place place, enum section_id id, size_t index)
{
	draft->current = ARRAY_APPEND(draft->parts, draft->part_count);
	if (!draft->current)
		return -ENOMEM;
	*draft->current = (struct part){ .id = id, .index = index, .place = place };

	for (size_t i = 0; i < sections[id].key_count; i++) {
		const struct key *key = &sections[id].keys[i];
		if (!key->default_text)
			continue;

		int r = key->type->parse(key, key->default_text,
					 field_of(draft, draft->current, key), draft->problem);
		if (r < 0)
			return r;
	}
	return 0;
}

int draft_new(struct problem *problem, struct draft **ret)
{
	CLEANUP(draft_freep) struct draft *draft = calloc(1, sizeof(*draft));
	if (!draft)
		return -ENOMEM;
	draft->problem = problem;
	draft->settings = calloc(1, sizeof(*draft->settings));
	if (!draft->settings)
		return -ENOMEM;

	for (enum section_id id = 0; !section_is_named(id); id++) {
		int r = add_part(draft, (struct place){ 0 }, id, 0);
		if (r < 0)
			return r;
	}
	draft_leave(draft);
	*ret = MOVE(draft);
	return 0;
}

static bool label_is_valid(const char *label)
{
	for (const char *c = label; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("-_.@ ", *c))
			return false;
	return isalnum((unsigned char)label[0]) && strlen(label) <= LABEL_MAX;
}

static int enter_named(struct draft *draft, struct place place, enum section_id id,
		       const char *label)
{
	size_t count = section_count(draft->settings, id);

	if (!label_is_valid(label))
		return REFUSE(draft, place,
			      "[%s NAME] needs a name: a letter or digit, then more of them or "
			      "any of -_.@, up to %d in all",
			      sections[id].name, LABEL_MAX);
	for (struct part *part = draft->parts; part < draft->parts + draft->part_count; part++) {
		if (part->id == id &&
		    strcasecmp(label, section_label(draft->settings, id, part->index)) == 0) {
			draft->current = part;
			return 0;
		}
	}
	if (count == NAMED_SECTIONS_MAX)
		return REFUSE(draft, place, "more than %d [%s] sections", NAMED_SECTIONS_MAX,
			      sections[id].name);

	int r = section_add(draft->settings, id, label);
	return r < 0 ? r : add_part(draft, place, id, count);
}

int draft_enter(struct draft *draft, struct place place, const char *section, const char *label)
{
	int id = section_find(section, draft->problem);
	if (id < 0)
		return blame(draft, place, id);
	if (section_is_named(id))
		return enter_named(draft, place, id, label);
	if (*label)
		return REFUSE(draft, place, "[%s] takes no name", sections[id].name);
	draft->current = &draft->parts[id];
	return 0;
}

void draft_leave(struct draft *draft)
{
	draft->current = NULL;
}

int draft_set(struct draft *draft, struct place place, const char *name, char *value)
{
	struct part *part = draft->current;
	if (!part)
		return REFUSE(draft, place, "\"%.60s\" comes before any [SECTION]", name);
	int index = key_find(part->id, name, draft->problem);
	if (index < 0)
		return blame(draft, place, index);

	const struct key *key = &sections[part->id].keys[index];
	struct mark before = part->marks[index];
	void *field = field_of(draft, part, key);
	bool is_list = key->type->shape != SHAPE_SINGLE;

	/* The files together replace a list's default, and the command line replaces theirs. */
	if (is_list && (!before.place.text || (before.place.line && !place.line)))
		key->type->clear(field);
	int r = value_assign(key, value, field, draft->problem);
	if (r < 0)
		return blame(draft, place, r);

	if (!is_list && place.line && before.place.text == place.text &&
	    strcmp(before.value, value) != 0)
		return REFUSE(draft, place, "%s already has another value, on line %u", key->name,
			      before.place.line);
	part->marks[index] = (struct mark){ place, value };
	return 0;
}

/* Where the key that fills this field was set. */
static struct place place_of(const struct draft *draft, const struct part *part, const void *field)
{
	for (size_t i = 0; i < sections[part->id].key_count; i++)
		if (field_of(draft, part, &sections[part->id].keys[i]) == field)
			return part->marks[i].place;
	return (struct place){ 0 };
}

static int finish_http(struct draft *draft, const struct part *part)
{
	const struct http_settings *http = &draft->settings->http;

	if (http->listen.count == 0)
		return REFUSE(draft, place_of(draft, part, &http->listen),
			      "listen needs at least one address");
	if (http->tls_certificate && !http->tls_key)
		return REFUSE(draft, place_of(draft, part, &http->tls_certificate),
			      "tls_certificate needs tls_key");
	if (http->tls_key && !http->tls_certificate)
		return REFUSE(draft, place_of(draft, part, &http->tls_key),
			      "tls_key needs tls_certificate");
	if (http->tls_client_ca && !http->tls_certificate)
		return REFUSE(draft, place_of(draft, part, &http->tls_client_ca),
			      "tls_client_ca needs tls_certificate and tls_key");
	return 0;
}

static int finish_sampler(struct sampler_settings *sampler)
{
	sampler->burst_rate_hz = MAX(sampler->burst_rate_hz, sampler->rate_hz);
	return 0;
}

static int finish_thresholds(struct draft *draft, const struct part *part, struct thresholds *t)
{
	struct place typed = place_of(draft, part, &t->denormal_critical);

	if (typed.text && t->denormal_critical < t->denormal_warning)
		return REFUSE(draft, typed,
			      "denormal_critical is below denormal_warning, which is %g%%",
			      t->denormal_warning * 100);
	t->denormal_critical = MAX(t->denormal_critical, t->denormal_warning);
	return 0;
}

static bool matches_all(const struct process_match *match)
{
	return !match->workload && !match->command && !match->user && !match->script;
}

static int finish_override(struct draft *draft, const struct part *part)
{
	struct threshold_override *override = section_base(draft->settings, part->id, part->index);
	const char *general = (const char *)&draft->settings->findings.thresholds;
	const size_t start = offsetof(struct threshold_override, thresholds);

	if (matches_all(&override->match))
		return REFUSE(draft, part->place,
			      "[thresholds %s] needs a workload, command, user or script",
			      override->name);
	for (size_t i = 0; i < sections[part->id].key_count; i++) {
		const struct key *key = &sections[part->id].keys[i];

		if (key->offset >= start && !part->marks[i].place.text)
			memcpy(field_of(draft, part, key), general + key->offset - start,
			       key->size);
	}
	return finish_thresholds(draft, part, &override->thresholds);
}

static int finish_silence(struct draft *draft, const struct part *part)
{
	struct silence *silence = section_base(draft->settings, part->id, part->index);

	/* Most likely a template whose variables were blank. */
	if (matches_all(&silence->match) && !silence->object && !silence->kinds)
		return REFUSE(draft, part->place,
			      "[silence %s] is empty; to silence everything, write workload = *",
			      silence->name);
	if (!silence->kinds)
		silence->kinds = (1U << KIND_COUNT) - 1;
	return 0;
}

static int finish_state(struct settings *settings)
{
	const char *given = getenv("STATE_DIRECTORY");

	/* systemd joins several with colons. */
	if (!settings->state_directory)
		settings->state_directory = given && *given ? strndup(given, strcspn(given, ":"))
							    : strdup(DEFAULT_STATE_DIRECTORY);
	return settings->state_directory ? 0 : -ENOMEM;
}

static int finish_part(struct draft *draft, const struct part *part)
{
	switch (part->id) {
	case SECTION_HTTP:
		return finish_http(draft, part);
	case SECTION_SAMPLER:
		return finish_sampler(&draft->settings->sampler);
	case SECTION_FINDINGS:
		return finish_thresholds(draft, part, &draft->settings->findings.thresholds);
	case SECTION_STATE:
		return finish_state(draft->settings);
	case SECTION_SILENCE:
		return finish_silence(draft, part);
	case SECTION_THRESHOLDS:
		return finish_override(draft, part);
	default:
		return 0;
	}
}

int draft_finish(struct draft *draft, struct settings **ret)
{
	for (size_t i = 0; i < draft->part_count; i++) {
		int r = finish_part(draft, &draft->parts[i]);
		if (r < 0)
			return r;
	}
	*ret = MOVE(draft->settings);
	return 0;
}

void draft_free(struct draft *draft)
{
	if (!draft)
		return;
	settings_free(draft->settings);
	free(draft->parts);
	free(draft);
}
