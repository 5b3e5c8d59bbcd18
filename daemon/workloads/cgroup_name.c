#include "daemon/workloads/cgroup_name.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define UUID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32
#define CONTAINER_ID_LENGTH 64
#define GENERATED_NAME_MAX 63
#define RANDOM_LENGTH 5

/* What Kubernetes draws random suffixes and template hashes from: no vowels, so no words. */
#define POD_ALPHABET "bcdfghjklmnpqrstvwxz2456789"
#define SLUID_ALPHABET DIGITS "ABCDEFGHJKMNPQRSTVWXYZ" /* Crockford's base 32. */

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, 0) == 0;
}

static bool is_made_of(const char *text, const char *alphabet, size_t shortest, size_t longest)
{
	size_t length = strspn(text, alphabet);

	return text[length] == '\0' && length >= shortest && length <= longest;
}

/* systemd's cgroup driver writes its dashes as underscores. */
static bool starts_with_uuid(const char *text)
{
	return strspn(text, HEX) == 8 && strspn(text, HEX "-_") >= UUID_LENGTH;
}

/* Such as 12, c1, u345 or r6a0b8f1c: a counter, a process id or a random number. */
static bool is_generated(const char *word, size_t length)
{
	size_t letter = islower((unsigned char)word[0]) && length > 1;

	return letter + strspn(word + letter, DIGITS) == length ||
	       (length >= 8 && letter + strspn(word + letter, HEX) == length);
}

/* Drops such words in place, each with the separator before it. */
static void drop_generated_words(char *text)
{
	char *kept = text;

	for (const char *word = text; *word;) {
		size_t separator = strchr("-_.", *word) != NULL;
		const char *start = word + separator;
		bool uuid = starts_with_uuid(start);
		size_t length = uuid ? UUID_LENGTH : strcspn(start, "-_.");

		if (!uuid && !is_generated(start, length)) {
			if (kept > text)
				start = word;
			size_t size = (size_t)(word + separator + length - start);
			kept = (char *)memmove(kept, start, size) + size;
		}
		word += separator + length;
	}
	*kept = '\0';
}

static void unescape_dashes(char *text)
{
	while ((text = strstr(text, "\\x2d"))) {
		*text++ = '-';
		memmove(text, text + 3, strlen(text + 3) + 1);
	}
}

static void name_unit(char *unit, struct cgroup_name *name)
{
	char *type = strrchr(unit, '.'), *instance = strchr(unit, '@');

	*type++ = '\0';
	/* A number, a connection's addresses or a random id, as opposed to "15-main". */
	if (instance && (is_made_of(instance + 1, DIGITS "-.:_", 1, NAME_MAX) ||
			 is_made_of(instance + 1, HEX "-.:_", 16, NAME_MAX)))
		instance[1] = '\0';
	/* Programs make up the names of scopes, and systemd-run those of its services. */
	if (strcmp(type, "scope") == 0 || matches("run-[pru][0-9a-f]*", unit)) {
		unescape_dashes(unit);
		drop_generated_words(unit);
	}
	TEXT_FORMAT(name->workload, "%s.%s", unit, type);
}

/* Such as pod<UID> or kubepods-burstable-pod<UID>.slice. A static pod's UID is a plain hash. */
static bool find_pod_uid(const char *part, struct cgroup_name *name)
{
	for (const char *uid = part; (uid = strstr(uid, "pod"));) {
		uid += strlen("pod");

		size_t length = strspn(uid, HEX "-_");
		if (length != (starts_with_uuid(uid) ? UUID_LENGTH : STATIC_POD_UID_LENGTH))
			continue;
		for (size_t i = 0; i < length; i++)
			name->pod_uid[i] = uid[i] == '_' ? '-' : uid[i];
		name->pod_uid[length] = '\0';
		return true;
	}
	return false;
}

/* The id stands alone, or as in docker-, libpod-, crio- and cri-containerd-<ID>.scope. */
static bool has_container_id(const char *part)
{
	for (; *part; part += MAX(strspn(part, HEX), 1))
		if (strspn(part, HEX) == CONTAINER_ID_LENGTH)
			return true;
	return false;
}

static enum cgroup_kind kind_of(const char *part)
{
	if (has_container_id(part))
		return CGROUP_CONTAINER;
	if (matches("?*.service", part) || matches("?*.scope", part))
		return CGROUP_UNIT;
	return strcmp(part, "..") == 0 ? CGROUP_ROOT : CGROUP_PLAIN;
}

/* One part of a path, and the two above it. */
struct lineage {
	char *grandparent, *parent, *part;
};

static const char *number_after(const char *text, const char *prefix)
{
	const char *number = text_after(text, prefix);

	return number && is_made_of(number, DIGITS, 1, 10) ? number : NULL;
}

static void set_job(struct job_identity *job, enum scheduler scheduler, const char *id,
		    size_t length)
{
	job->scheduler = scheduler;
	TEXT_FORMAT(job->id, "%.*s", (int)length, id);
}

/* v1 has slurm/uid_7/job_81. v2 has slurmstepd.scope/job_81, or from Slurm 26.05 on an opaque id in
 * place of job_81. Either can carry the node's name. */
static bool find_slurm_job(const struct lineage *at, struct job_identity *job)
{
	const char *id = number_after(at->part, "job_"), *uid = number_after(at->parent, "uid_");

	if (matches("*slurmstepd.scope", at->parent)) {
		if (at->part[0] == 's' && is_made_of(at->part + 1, SLUID_ALPHABET, 13, 13))
			id = at->part;
	} else if (id && uid && matches("slurm*", at->grandparent)) {
		job->has_uid = true;
		job->uid = (uint32_t)strtoul(uid, NULL, 10);
	} else if (!id || !matches("slurm*", at->parent)) {
		return false;
	}
	if (id)
		set_job(job, SCHEDULER_SLURM, id, strlen(id));
	return true;
}

static void set_pbs_v2_job(struct job_identity *job, const char *name)
{
	const char *suffix = number_after(strchrnul(name, '.'), ".");
	unsigned long position = suffix ? strtoul(suffix, NULL, 10) : 0;

	set_job(job, SCHEDULER_PBS, name, strcspn(name, "."));
	if (position > 1)
		TEXT_FORMAT(job->id, "%s[%lu]", job->id, position - 1);
}

/* The cgroups hook makes pbs_jobs.service/jobid/81.server. With v2, PBS Professional makes
 * pbs_jobs.service/jobs/81.1 for job 81, and jobs/81.2 for its subjob 81[1]. */
static bool find_pbs_job(const struct lineage *at, struct job_identity *job)
{
	if (!matches("pbs*.service", at->grandparent) || !isdigit((unsigned char)at->part[0]))
		return false;
	if (strcmp(at->parent, "jobid") == 0)
		set_job(job, SCHEDULER_PBS, at->part, strlen(at->part));
	else if (strcmp(at->parent, "jobs") == 0)
		set_pbs_v2_job(job, at->part);
	return job->scheduler == SCHEDULER_PBS;
}

static bool find_claim(const struct lineage *at, struct cgroup_name *name)
{
	if (find_pod_uid(at->part, name)) {
		name->kind = CGROUP_POD;
		TEXT_COPY(name->workload, "container");
	} else if (find_slurm_job(at, &name->job)) {
		name->kind = CGROUP_SLURM;
		TEXT_COPY(name->workload, "slurm");
	} else if (find_pbs_job(at, &name->job)) {
		name->kind = CGROUP_PBS;
		TEXT_COPY(name->workload, at->grandparent);
	}
	return name->kind >= CGROUP_PBS;
}

static void name_after(char *part, struct cgroup_name *name)
{
	if (name->kind == CGROUP_UNIT) {
		name_unit(part, name);
	} else if (name->kind == CGROUP_PLAIN) {
		drop_generated_words(part);
		TEXT_COPY(name->workload, *part ? part : "cgroup");
	} else {
		TEXT_COPY(name->workload, "container");
	}
}

/* Of nested units the innermost counts, but not below this one. There a user chooses the names, or
 * a desktop makes them from commands, and workloads are shown to everyone. */
static bool is_user_manager(const char *unit)
{
	return matches("user@*.service", unit);
}

struct cgroup_name cgroup_name_parse(const char *path, bool heed_claims)
{
	struct cgroup_name name = { .kind = CGROUP_ROOT, .workload = "host" };
	char parts[PATH_MAX], *rest = NULL, *telling = NULL;
	struct lineage at = { "", "", "" };

	snprintf(parts, sizeof(parts), "%s", path);
	for (char *part = strtok_r(parts, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		enum cgroup_kind kind = kind_of(part);

		/* The outermost claim counts, since a job may make cgroups inside its own. */
		at = (struct lineage){ at.parent, at.part, part };
		if (heed_claims && find_claim(&at, &name)) {
			name.claim_length = (size_t)(part - parts) + strlen(part);
			return name;
		}
		if (kind > name.kind ||
		    (kind == CGROUP_UNIT && kind == name.kind && !is_user_manager(telling))) {
			name.kind = kind;
			telling = part;
		}
	}
	if (telling)
		name_after(telling, &name);
	return name;
}

static bool cut_suffix(char *pod, const char *alphabet, size_t shortest, size_t longest)
{
	char *dash = strrchr(pod, '-');

	if (!dash || !is_made_of(dash + 1, alphabet, shortest, longest))
		return false;
	*dash = '\0';
	return true;
}

/* A name that would be too long is cut before its random characters are added. That takes the dash
 * before them, and perhaps the end of the hash or the time. */
static bool cut_squeezed_suffix(char *pod)
{
	size_t base = GENERATED_NAME_MAX - RANDOM_LENGTH;

	if (strlen(pod) != GENERATED_NAME_MAX || pod[base - 1] == '-' ||
	    !is_made_of(pod + base, POD_ALPHABET, RANDOM_LENGTH, RANDOM_LENGTH))
		return false;
	pod[base] = '\0';
	if (!cut_suffix(pod, POD_ALPHABET, 1, 10))
		cut_suffix(pod, DIGITS, 1, 10);
	return true;
}

/* A controller adds five random characters. Before them a Deployment puts its template's hash, and
 * a CronJob the time or a Job the index. A StatefulSet adds only an ordinal. */
static void cut_generated_suffix(char *pod)
{
	if (cut_squeezed_suffix(pod))
		return;
	if (!cut_suffix(pod, POD_ALPHABET, RANDOM_LENGTH, RANDOM_LENGTH) ||
	    !cut_suffix(pod, POD_ALPHABET, 6, 10))
		cut_suffix(pod, DIGITS, 1, 10);
}

/* The kubelet writes it in lower case. */
static void cut_node_name(char *pod, const char *node)
{
	size_t length = strlen(pod), suffix = strlen(node) + 1;

	if (length > suffix && pod[length - suffix] == '-' &&
	    strcasecmp(pod + length - suffix + 1, node) == 0)
		pod[length - suffix] = '\0';
}

bool cgroup_name_from_pod_folder(struct cgroup_name *name, const char *folder, const char *node)
{
	const char *first = strchr(folder, '_'), *last = strrchr(folder, '_');
	char pod[NAME_MAX + 1];

	if (first == last || strcmp(last + 1, name->pod_uid) != 0)
		return false;
	snprintf(pod, sizeof(pod), "%.*s", (int)(last - first - 1), first + 1);
	name->job.scheduler = SCHEDULER_KUBERNETES;
	TEXT_FORMAT(name->job.id, "%.*s/%s", (int)(first - folder), folder, pod);
	if (strlen(name->pod_uid) == STATIC_POD_UID_LENGTH)
		cut_node_name(pod, node);
	else
		cut_generated_suffix(pod);
	TEXT_FORMAT(name->workload, "%.*s/%s", (int)(first - folder), folder, pod);
	return true;
}
