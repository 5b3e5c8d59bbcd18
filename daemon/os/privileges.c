#include "daemon/os/privileges.h"

#include "daemon/os/log.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define NOBODY 65534

DEFINE_CLEANUP(cap_t, cap_free)

/* docs/security.md gives the reason for each. */
static const cap_value_t collector_capabilities[] = {
	CAP_PERFMON,  CAP_BPF,	  CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH,
	CAP_SYS_NICE, CAP_SETUID, CAP_SETGID,	 CAP_KILL,	 CAP_CHECKPOINT_RESTORE,
};

static bool holds(cap_t capabilities, cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(capabilities, capability, CAP_PERMITTED, &value);
	return value == CAP_SET;
}

/* Without CAP_SETPCAP, as under systemd, the set stays as it was given. */
static void empty_bounding_set(void)
{
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		cap_drop_bound(capability);
}

/* A root child starts with the inheritable and bounding sets together. With the second one empty,
 * it gets only what it needs to change its user. */
static int narrow_what_children_get(cap_t held)
{
	static const cap_value_t handed_on[] = { CAP_SETUID, CAP_SETGID };

	for (size_t i = 0; i < ARRAY_LEN(handed_on); i++)
		if (holds(held, handed_on[i]) && cap_get_bound(handed_on[i]) > 0)
			cap_set_flag(held, CAP_INHERITABLE, 1, &handed_on[i], CAP_SET);
	if (cap_set_proc(held) < 0)
		return -errno;
	empty_bounding_set();
	return 0;
}

static bool collector_needs(cap_value_t capability, bool keep_sys_admin)
{
	for (size_t i = 0; i < ARRAY_LEN(collector_capabilities); i++)
		if (collector_capabilities[i] == capability)
			return capability != CAP_SYS_ADMIN || keep_sys_admin;
	return false;
}

static int reduce_capabilities(bool keep_sys_admin)
{
	CLEANUP(cap_freep) cap_t held = cap_get_proc();
	if (!held)
		return -errno;

	/* CAP_SYS_ADMIN stands in for the two narrower ones where only it was granted. */
	keep_sys_admin = keep_sys_admin || !holds(held, CAP_PERFMON) || !holds(held, CAP_BPF);

	int r = narrow_what_children_get(held);
	if (r < 0)
		return r;
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
		if (collector_needs(capability, keep_sys_admin))
			continue;
		cap_set_flag(held, CAP_EFFECTIVE, 1, &capability, CAP_CLEAR);
		cap_set_flag(held, CAP_PERMITTED, 1, &capability, CAP_CLEAR);
		cap_set_flag(held, CAP_INHERITABLE, 1, &capability, CAP_CLEAR);
	}
	return cap_set_proc(held) < 0 ? -errno : 0;
}

int privileges_hide_memory(void)
{
	return prctl(PR_SET_DUMPABLE, 0) < 0 ? -errno : 0;
}

int privileges_reduce(bool keep_sys_admin)
{
	int r = reduce_capabilities(keep_sys_admin);
	if (r < 0)
		return r;
	/* With fs.suid_dumpable = 2 a process that is not dumpable would still leave a core. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -errno;
	return privileges_hide_memory();
}

static int leave_root(void)
{
	const struct passwd *user = getpwnam("vecmond");

	if (!user || user->pw_uid == 0)
		user = getpwnam("nobody");
	uid_t uid = user ? user->pw_uid : NOBODY;
	gid_t gid = user ? user->pw_gid : NOBODY;

	if (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return -errno;
	return 0;
}

int privileges_drop_all(const char *name)
{
	empty_bounding_set();
	int r = geteuid() == 0 ? leave_root() : 0;

	/* A container may leave root no way to change its user. It still starts. */
	if (r == -EPERM || r == -EINVAL)
		log_warning("%s stays user 0, with no capability. Fix: grant CAP_SETUID and "
			    "CAP_SETGID, or start vecmond as another user",
			    name);
	else if (r < 0)
		return r;

	CLEANUP(cap_freep) cap_t none = cap_init();
	if (!none || cap_set_proc(none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -errno;
	prctl(PR_SET_NAME, name);
	return privileges_hide_memory();
}
