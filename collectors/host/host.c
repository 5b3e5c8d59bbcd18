#include <vecmond/file.h>
#include <vecmond/host.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define CPU_FOLDER "%s/sys/devices/system/cpu"
#define PMU_FOLDER "%s/sys/bus/event_source/devices"

/* The kernel shows a list of CPUs in one page. */
#define LIST_TEXT_MAX 4097

struct host {
	char *root;
	struct cpu_identity identity;
	int online_fd; /* Stays open: finding the file costs several times as much as reading it. */
	struct cpu_list online;
	struct cpu_list isolated; /* By isolcpus= or nohz_full=, which are fixed at boot. */
	struct host_pmu pmus[HOST_PMUS_MAX];
	size_t pmu_count;
	struct cpu_list placed;
	struct cpu_place places[CPUS_MAX];
};

/* Arm cores of one host can differ, so each has a register of its own. */
static bool read_midr(const char *root, unsigned cpu, struct cpu_identity *identity)
{
	char text[32];

	if (file_read_short(text, sizeof(text),
			    "%s/sys/devices/system/cpu/cpu%u/regs/identification/midr_el1", root,
			    cpu) <= 0)
		return false;

	unsigned midr = (unsigned)strtoull(text, NULL, 16);
	identity->arch = ARCH_ARM;
	TEXT_FORMAT(identity->vendor, "0x%02x", midr >> 24);
	identity->model = midr >> 4 & 0xfff;
	return true;
}

/* Returns the value of a "key : value" line, or NULL if the line has another key. */
static const char *value_of(const char *line, const char *key)
{
	const char *rest = text_after(line, key);

	return rest ? text_after(rest + strspn(rest, " \t"), ": ") : NULL;
}

static void take_number(const char *line, const char *key, unsigned *number)
{
	const char *value = value_of(line, key);

	if (value)
		*number = (unsigned)strtoul(value, NULL, 10);
}

/* The cheaper Xeons of Skylake and Cascade Lake have the model number of those with two units, and
 * differ only in name. The Gold 5122 and 5222 have two. The i3-8121U, a Cannon Lake, is here
 * because no event table gives its peak. */
static bool has_one_avx512_unit(const char *name)
{
	static const char *const patterns[] = {
		"* Bronze 3[12]*", "* Silver 4[12]*", "* Gold 5[12]1*",
		"* Gold 5[12]20*", "* W-210*",	      "* i3-8121U*",
	};

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	}
	return false;
}

static void take_line(const char *line, struct cpu_identity *identity)
{
	const char *vendor = value_of(line, "vendor_id");
	const char *name = value_of(line, "model name");
	const char *pvr = value_of(line, "revision") ? strstr(line, "(pvr ") : NULL;

	if (vendor) {
		identity->arch = ARCH_X86;
		TEXT_COPY(identity->vendor, vendor);
	}
	if (name)
		identity->one_avx512_unit = has_one_avx512_unit(name);
	if (pvr) {
		identity->arch = ARCH_POWER;
		TEXT_COPY(identity->vendor, "IBM");
		identity->model = (unsigned)strtoul(pvr + strlen("(pvr "), NULL, 16);
	}
	if (value_of(line, "flags"))
		identity->guest = strstr(line, " hypervisor");
	take_number(line, "cpu family", &identity->family);
	take_number(line, "model", &identity->model);
	take_number(line, "stepping", &identity->stepping);
}

static struct cpu_identity read_identity(const char *root, unsigned cpu)
{
	struct cpu_identity identity = { 0 };
	char text[4096]; /* The first CPU's entry. The whole file is slow to produce. */

	if (read_midr(root, cpu, &identity) ||
	    file_read_short(text, sizeof(text), "%s/proc/cpuinfo", root) <= 0)
		return identity;

	char *rest = text;
	for (char *line; (line = strsep(&rest, "\n")) && *line;)
		take_line(line, &identity);
	return identity;
}

static int read_cpu_list(const struct host *host, const char *name, struct cpu_list *ret)
{
	char text[LIST_TEXT_MAX];

	ssize_t r = file_read_short(text, sizeof(text), CPU_FOLDER "/%s", host->root, name);
	return r < 0 ? (int)r : cpu_list_parse(text, ret);
}

static bool read_online(const struct host *host, struct cpu_list *ret)
{
	char text[LIST_TEXT_MAX];
	ssize_t length = pread(host->online_fd, text, sizeof(text) - 1, 0);

	text[MAX(length, 0)] = '\0';
	return cpu_list_parse(text, ret) == 0 && cpu_list_next(ret, 0) < CPUS_MAX;
}

static void read_isolated(struct host *host)
{
	struct cpu_list tickless = { 0 };

	read_cpu_list(host, "isolated", &host->isolated);
	read_cpu_list(host, "nohz_full", &tickless); /* Reads "(null)" when unset. */
	CPU_LIST_FOREACH(cpu, &tickless)
		cpu_list_add(&host->isolated, cpu);
}

static unsigned read_topology_id(const struct host *host, unsigned cpu, const char *name,
				 unsigned fallback)
{
	char text[32];

	if (file_read_short(text, sizeof(text), CPU_FOLDER "/cpu%u/topology/%s", host->root, cpu,
			    name) <= 0)
		return fallback;

	long id = strtol(text, NULL, 10);
	return id < 0 ? fallback : (unsigned)id;
}

static bool place_is_taken(const struct host *host, struct cpu_place place)
{
	CPU_LIST_FOREACH(cpu, &host->placed) {
		if (cpu_list_has(&host->online, cpu) && host->places[cpu].socket == place.socket &&
		    host->places[cpu].core == place.core)
			return true;
	}
	return false;
}

static struct cpu_place find_place(const struct host *host, unsigned cpu)
{
	struct cpu_list siblings = { 0 };
	char name[64];

	TEXT_FORMAT(name, "cpu%u/topology/thread_siblings_list", cpu);
	read_cpu_list(host, name, &siblings);
	CPU_LIST_FOREACH(sibling, &siblings) {
		if (cpu_list_has(&host->placed, sibling))
			return host->places[sibling];
	}

	struct cpu_place place = { read_topology_id(host, cpu, "physical_package_id", 0),
				   read_topology_id(host, cpu, "core_id", cpu) };
	/* Some firmware numbers cores afresh in each die or cluster of a socket. */
	if (place_is_taken(host, place))
		place.core = CPUS_MAX + cpu;
	return place;
}

/* A PMU that the cores own is called "cpu", or lists its CPUs. The others have a cpumask. */
static bool read_pmu(const struct host *host, const char *name, struct host_pmu *pmu)
{
	char text[LIST_TEXT_MAX];

	*pmu = (struct host_pmu){ .everywhere = strcmp(name, "cpu") == 0 };
	if (!pmu->everywhere &&
	    (file_read_short(text, sizeof(text), PMU_FOLDER "/%s/cpus", host->root, name) < 0 ||
	     cpu_list_parse(text, &pmu->cpus) < 0))
		return false;
	if (file_read_short(text, sizeof(text), PMU_FOLDER "/%s/type", host->root, name) <= 0)
		return false;

	TEXT_COPY(pmu->name, name);
	pmu->type = (uint32_t)strtoul(text, NULL, 10);
	pmu->identity = host->identity;
	CPU_LIST_FOREACH(cpu, &pmu->cpus) {
		if (cpu_list_has(&host->online, cpu)) {
			pmu->identity = read_identity(host->root, cpu);
			break;
		}
	}
	return true;
}

static int compare_pmus(const void *a, const void *b)
{
	return strcmp(((const struct host_pmu *)a)->name, ((const struct host_pmu *)b)->name);
}

static void read_pmus(struct host *host)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PMU_FOLDER, host->root);
	CLEANUP(closedirp) DIR *folder = opendir(path);
	if (!folder)
		return;

	host->pmu_count = 0;
	for (struct dirent *entry; host->pmu_count < HOST_PMUS_MAX && (entry = readdir(folder));)
		host->pmu_count += read_pmu(host, entry->d_name, &host->pmus[host->pmu_count]);
	qsort(host->pmus, host->pmu_count, sizeof(host->pmus[0]), compare_pmus);
}

static void set_online(struct host *host, const struct cpu_list *online)
{
	host->online = *online;
	CPU_LIST_FOREACH(cpu, online) {
		if (!cpu_list_has(&host->placed, cpu)) {
			host->places[cpu] = find_place(host, cpu);
			cpu_list_add(&host->placed, cpu);
		}
	}
	/* Intel's hybrid PMUs list only the CPUs that are online. */
	read_pmus(host);
}

int host_new(const char *root, struct host **ret)
{
	CLEANUP(host_freep) struct host *host = calloc(1, sizeof(*host));
	struct cpu_list online = { 0 };
	char path[PATH_MAX];

	if (!host)
		return -ENOMEM;
	snprintf(path, sizeof(path), CPU_FOLDER "/online", root);
	host->online_fd = open(path, O_RDONLY | O_CLOEXEC);
	host->root = strdup(root);
	if (!host->root)
		return -ENOMEM;

	if (!read_online(host, &online))
		cpu_list_add(&online, 0);
	read_isolated(host);
	host->identity = read_identity(root, cpu_list_next(&online, 0));
	set_online(host, &online);
	*ret = MOVE(host);
	return 0;
}

bool host_refresh(struct host *host)
{
	struct cpu_list online;

	if (!read_online(host, &online) || memcmp(&online, &host->online, sizeof(online)) == 0)
		return false;
	set_online(host, &online);
	return true;
}

const char *host_root(const struct host *host)
{
	return host->root;
}

const struct cpu_list *host_online(const struct host *host)
{
	return &host->online;
}

struct cpu_place host_place(const struct host *host, unsigned cpu)
{
	return cpu_list_has(&host->placed, cpu) ? host->places[cpu] : (struct cpu_place){ 0, cpu };
}

void host_choose(const struct host *host, const struct cpu_choice *choice, struct cpu_list *ret)
{
	for (size_t i = 0; i < ARRAY_LEN(ret->words); i++) {
		uint64_t wanted =
			choice->automatic ? ~host->isolated.words[i] : choice->list.words[i];

		ret->words[i] = host->online.words[i] & wanted;
	}
}

const struct cpu_identity *host_identity(const struct host *host)
{
	return &host->identity;
}

size_t host_pmus(const struct host *host, const struct host_pmu **ret)
{
	*ret = host->pmus;
	return host->pmu_count;
}

bool host_pmu_serves(const struct host_pmu *pmu, unsigned cpu)
{
	return pmu->everywhere || cpu_list_has(&pmu->cpus, cpu);
}

void host_free(struct host *host)
{
	if (!host)
		return;
	closep(&host->online_fd);
	free(host->root);
	free(host);
}
