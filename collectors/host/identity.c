#include "collectors/host/identity.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <string.h>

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

static void take_line(const char *line, struct cpu_identity *identity)
{
	const char *vendor = value_of(line, "vendor_id");
	const char *pvr = value_of(line, "revision") ? strstr(line, "(pvr ") : NULL;

	if (vendor) {
		identity->arch = ARCH_X86;
		TEXT_COPY(identity->vendor, vendor);
	}
	if (pvr) {
		identity->arch = ARCH_POWER;
		TEXT_COPY(identity->vendor, "IBM");
		identity->model = (unsigned)strtoul(pvr + strlen("(pvr "), NULL, 16);
	}
	take_number(line, "cpu family", &identity->family);
	take_number(line, "model", &identity->model);
	take_number(line, "stepping", &identity->stepping);
}

struct cpu_identity identity_read(const char *root, unsigned cpu)
{
	struct cpu_identity identity = { 0 };
	char text[1024]; /* The head of the first CPU's entry. The whole file is slow to produce. */

	if (read_midr(root, cpu, &identity) ||
	    file_read_short(text, sizeof(text), "%s/proc/cpuinfo", root) <= 0)
		return identity;

	char *rest = text;
	for (char *line; (line = strsep(&rest, "\n")) && *line;)
		take_line(line, &identity);
	return identity;
}
