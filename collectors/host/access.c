/* What stands between this process and perf events, in words for an operator. */
#include <vecmond/file.h>
#include <vecmond/host.h>

#include <errno.h>
#include <linux/capability.h>
#include <string.h>

int host_sysctl(const struct host *host, const char *name, int fallback)
{
	char text[32];

	if (file_read_short(text, sizeof(text), "%s/proc/sys/%s", host_root(host), name) <= 0)
		return fallback;
	return (int)strtol(text, NULL, 10);
}

int host_perf_paranoid(const struct host *host)
{
	return host_sysctl(host, "kernel/perf_event_paranoid", 2);
}

bool host_perf_needs_admin(const struct host *host)
{
	return host_perf_paranoid(host) > 2;
}

static bool has_capability(const struct host *host, unsigned capability)
{
	static const char key[] = "\nCapEff:";
	char status[8192];

	if (file_read_short(status, sizeof(status), "%s/proc/self/status", host_root(host)) <= 0)
		return false;

	const char *line = strstr(status, key);
	return line && (strtoull(line + strlen(key), NULL, 16) >> capability & 1);
}

bool host_locked_down(const struct host *host)
{
	char modes[64];

	return file_read_short(modes, sizeof(modes), "%s/sys/kernel/security/lockdown",
			       host_root(host)) > 0 &&
	       strstr(modes, "[confidentiality]");
}

static int explain_refusal(const struct host *host, int error, const char *what,
			   struct problem *problem)
{
	int paranoid = host_perf_paranoid(host);
	bool admin = has_capability(host, CAP_SYS_ADMIN);

	if (error == -EACCES && host_perf_needs_admin(host) && !admin)
		return problem_set_remedy(
			problem, error,
			"run vecmond as root with CAP_SYS_ADMIN, or lower the level with "
			"`sysctl kernel.perf_event_paranoid=2` and give it CAP_PERFMON",
			"%s: kernel.perf_event_paranoid is %d, which refuses every perf event to a "
			"process without CAP_SYS_ADMIN",
			what, paranoid);
	if (error == -EACCES && !admin && !has_capability(host, CAP_PERFMON))
		return problem_set_remedy(
			problem, error,
			"run vecmond as root (`sudo systemctl start vecmond`), or give it "
			"CAP_PERFMON",
			"%s: permission denied, as this process lacks CAP_PERFMON", what);
	if (error == -EPERM && host_locked_down(host))
		return problem_set_remedy(problem, error, "boot with lockdown=integrity",
					  "%s: the kernel is in lockdown (confidentiality)", what);
	return problem_set_remedy(
		problem, error,
		"allow perf_event_open in the seccomp, SELinux or AppArmor policy, and run vecmond "
		"outside any user namespace",
		"%s: a security policy or a container refused perf_event_open (%s)", what,
		strerror(-error));
}

int host_explain_perf_error(const struct host *host, int error, const char *what,
			    struct problem *problem)
{
	const struct host_pmu *pmus;

	switch (-error) {
	case EACCES:
	case EPERM:
		return explain_refusal(host, error, what, problem);
	case ENOENT:
		if (host_pmus(host, &pmus) > 0)
			return problem_set(problem, error, "%s: the PMU has no such event", what);
		return problem_set_remedy(
			problem, error,
			"in a virtual machine, turn on the virtual PMU (QEMU: `-cpu host,pmu=on`) "
			"or choose an instance type that has one",
			"%s: this machine has no PMU, as is usual in a virtual machine", what);
	case EMFILE:
	case ENFILE:
		return problem_set_remedy(
			problem, error,
			"raise the limit (LimitNOFILE= in the unit, or `ulimit -n`)",
			"%s: too few file descriptors", what);
	case ENOBUFS:
		return problem_set_remedy(
			problem, error,
			"raise the limit (LimitMEMLOCK= in the unit, or `ulimit -l`), or stop the "
			"other profiler",
			"%s: its buffer is over the limit on locked memory", what);
	case EBUSY:
		return problem_set_remedy(problem, error, "stop the profiler that holds it",
					  "%s: another program has the PMU to itself", what);
	case ENOSYS:
		return problem_set_remedy(problem, error, "use a kernel with CONFIG_PERF_EVENTS",
					  "%s: this kernel has no perf events", what);
	case ENODEV:
		return problem_set(problem, error, "%s: the CPU is offline or lacks the feature",
				   what);
	default:
		return problem_set(problem, error, "%s: the kernel refused it (%s)", what,
				   strerror(-error));
	}
}
