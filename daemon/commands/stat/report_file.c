#include "daemon/commands/stat/report_file.h"

#include "daemon/commands/stat/births.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/pprof/pprof.h"
#include "daemon/os/replace_file.h"
#include "daemon/state/baselines_json.h"
#include "daemon/state/document.h"

#include <vecmond/file.h>

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define PIPED_REPORT_MAX (64 << 20)

static const struct document_format format = {
	.version_max = REPORT_FORMAT_VERSION,
	.member = "baselines",
	.mib_max = 8,
	.values_max = 200000,
};

/* Slurm comes last: under mpirun, its number is that of the launcher's helper on each node. */
static const char *const rank_variables[] = { "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
					      "RANK", "SLURM_PROCID" };

static const char *find_rank(void)
{
	for (size_t i = 0; i < ARRAY_LEN(rank_variables); i++) {
		const char *rank = getenv(rank_variables[i]);

		if (rank && *rank && !rank[strspn(rank, "0123456789")])
			return rank;
	}
	return NULL;
}

int report_file_name(const char *pattern, pid_t pid, struct problem *problem,
		     char ret[static PATH_MAX])
{
	static const char letters[] = "prh%";
	char number[16], host[HOST_NAME_MAX + 1] = "";
	const char *values[] = { number, find_rank(), host, "%" };
	size_t used = 0;

	snprintf(number, sizeof(number), "%d", pid);
	gethostname(host, sizeof(host) - 1);
	ret[0] = '\0';
	for (const char *c = pattern; *c && used < PATH_MAX; c++) {
		const char *letter = c[0] == '%' && c[1] ? strchr(letters, c[1]) : NULL;
		const char *text = letter ? values[letter - letters] : (char[]){ *c, '\0' };

		if (!text)
			return problem_set_remedy(problem, -ENOENT, "use %p, the pid",
						  "%s: no launcher has given this process a rank",
						  pattern);
		used += snprintf(ret + used, PATH_MAX - used, "%s", text);
		c += letter != NULL;
	}
	return used < PATH_MAX ? 0 : problem_set(problem, -ENAMETOOLONG, "a file name is too long");
}

bool report_file_is_shared(const char *pattern)
{
	const char *rank = find_rank();
	struct stat file;

	return rank && strcmp(rank, "0") != 0 && strcmp(pattern, "-") != 0 &&
	       !strstr(pattern, rank) && !strstr(pattern, "%r") && !strstr(pattern, "%p") &&
	       (stat(pattern, &file) < 0 || S_ISREG(file.st_mode));
}

static int read_baselines(FILE *stream, struct problem *problem, struct baselines *baselines)
{
	static const char remedy[] = "save one with vecmond stat --save FILE";
	CLEANUP(cJSON_Deletep) cJSON *root = NULL;

	int r = document_read(stream, &format, problem, &root);
	if (r < 0)
		return problem_set_remedy(problem, r,
					  r == -EPROTONOSUPPORT ? "upgrade vecmond" : remedy, "%s",
					  problem->reason);
	r = baselines_from_json(baselines, root);
	if (r < 0)
		return problem_set_remedy(problem, r, remedy, "it is not a report of vecmond stat");
	if (baselines->count == 0)
		return problem_set_remedy(problem, -ENODATA, "save a longer run",
					  "its run had too few samples to compare with");
	return 0;
}

/* Reads the report again, for one more of its large members. NULL if that is too large. */
static cJSON *read_member(FILE *stream, const char *member)
{
	struct document_format for_member = format;
	struct problem problem = { 0 };
	cJSON *root = NULL;

	for_member.member = member;
	if (fseek(stream, 0, SEEK_SET) < 0)
		return NULL;
	return document_read(stream, &for_member, &problem, &root) < 0 ? NULL : root;
}

/* Of a report with thousands of processes, only the totals are kept. It still serves as a gate. */
static int read_summary(FILE *stream, struct run_summary *summary)
{
	static const char *const members[] = { "operations", "processes" };
	CLEANUP(cJSON_Deletep) cJSON *report = read_member(stream, "events");

	for (size_t i = 0; report && i < ARRAY_LEN(members); i++) {
		CLEANUP(cJSON_Deletep) cJSON *other = read_member(stream, members[i]);
		cJSON *member = cJSON_DetachItemFromObject(other, members[i]);

		cJSON_DeleteItemFromObject(report, members[i]);
		cJSON_AddItemToObjectCS(report, members[i], member);
	}
	return run_summary_read(report, summary);
}

/* The file is read more than once, so what comes through a pipe is kept in *ret_text. */
static FILE *open_for_rereading(const char *path, char **ret_text)
{
	struct stat file;
	size_t size = 0;

	if (stat(path, &file) < 0 || !S_ISFIFO(file.st_mode))
		return fopen(path, "re");

	int r = file_read(path, PIPED_REPORT_MAX, ret_text, &size);
	if (r < 0) {
		errno = -r;
		return NULL;
	}
	return fmemopen(*ret_text, size, "r");
}

int report_file_read_saved_run(const char *path, struct problem *problem, struct saved_run *ret)
{
	CLEANUP(freep) char *text = NULL;
	CLEANUP(fclosep) FILE *stream = open_for_rereading(path, &text);

	int r = stream ? read_baselines(stream, problem, &ret->baselines)
		       : problem_set(problem, -errno, "%m");
	if (r >= 0 && read_summary(stream, &ret->summary) < 0)
		r = problem_set(problem, -ENOMEM, "out of memory");
	return r < 0 ? problem_set_remedy(problem, r, problem->remedy,
					  "cannot use the baseline %s: %s", path, problem->reason)
		     : 0;
}

static bool holds_baseline(const char *path)
{
	CLEANUP(saved_run_done) struct saved_run saved = { 0 };
	struct problem problem = { 0 };

	return report_file_read_saved_run(path, &problem, &saved) == 0;
}

bool report_file_is_better(const char *path, const struct stat_report *report, bool failed)
{
	struct stat file;

	if (report_verdict(report).verdict != VERDICT_UNKNOWN ||
	    report->snapshot->finding_count > 0 || report->baselines->count > 0 ||
	    (report->births && report->births->count > 0))
		return false;
	/* Names under /dev stand for streams, which lose nothing by one more report. */
	if (!path || strcmp(path, "-") == 0 || strncmp(path, "/dev/std", 8) == 0 ||
	    strncmp(path, "/dev/fd/", 8) == 0)
		return false;
	return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 &&
	       (failed || holds_baseline(path));
}

static int write_whole(const char *path, const char *bytes, size_t size)
{
	if (path && strcmp(path, "-") != 0)
		return replace_file(path, bytes, size, 0666);
	return file_write_fd(path ? STDOUT_FILENO : STDERR_FILENO, bytes, size);
}

static int render(const struct stat_report *report, bool as_json, char **text, size_t *size)
{
	int r = 0;

	FILE *stream = open_memstream(text, size);
	if (!stream)
		return -errno;
	if (as_json)
		r = report_print_json(report, stream);
	else
		report_print_text(report, stream);

	bool is_cut = ferror(stream);

	return fclose(stream) != 0 || is_cut || !*text || r < 0 ? -ENOMEM : 0;
}

int report_file_write(const char *path, const struct stat_report *report, bool as_json)
{
	CLEANUP(freep) char *text = NULL;
	size_t size = 0;

	int r = render(report, as_json, &text, &size);
	return r < 0 ? r : write_whole(path, text, size);
}

/* By way of its JSON, so that both runs of a comparison are summed up by the same code. */
int report_summarise(const struct stat_report *report, struct run_summary *ret)
{
	CLEANUP(freep) char *text = NULL;
	size_t size = 0;

	int r = render(report, true, &text, &size);
	if (r < 0)
		return r;

	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_Parse(text);

	return root ? run_summary_read(root, ret) : -ENOMEM;
}

int report_file_write_profile(const char *path, const struct profile *profile)
{
	CLEANUP(freep) char *bytes = NULL;
	size_t size;

	int r = pprof_write(profile, &bytes, &size);
	return r < 0 ? r : write_whole(path, bytes, size);
}
