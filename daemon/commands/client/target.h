/* Which daemon or Prometheus a command talks to, as its command line says. */
#pragma once

#include "daemon/commands/client/http.h"
#include "daemon/commands/client/url.h"
#include "daemon/commands/commands.h"

enum { OPTION_CA = 256, OPTION_CERT, OPTION_KEY };

#define TARGET_OPTIONS                                                                             \
	{ "ca", required_argument, NULL, OPTION_CA },                                              \
		{ "cert", required_argument, NULL, OPTION_CERT },                                  \
	{                                                                                          \
		"key", required_argument, NULL, OPTION_KEY                                         \
	}

#define TARGET_URL_USAGE                                                                           \
	"URL is http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX], or just HOST[:PORT].\n"            \
	"By default it is this host's daemon, on loopback if it listens there.\n"

#define TARGET_OPTIONS_USAGE                                                                       \
	"      --ca FILE        trust these authorities, not the system's\n"                       \
	"      --cert FILE      present this client certificate\n"                                 \
	"      --key FILE       its key, if that is in a file of its own\n"                        \
	"      --config FILE    take the default URL from this file\n"

struct target {
	char url[URL_SIZE + 1]; /* One more, so that a URL that is too long stays so. */
	bool is_prometheus;
	struct tls_files files;
	char own_certificate[PATH_MAX];
};

/* Returns false if the option is not one of TARGET_OPTIONS. */
bool target_take_option(struct target *target, int option);

/* Takes the URL from an operand, whose password it then hides from ps, or with NULL from the
 * settings. Logs why it cannot. */
bool target_take_url(struct target *target, char *operand, const struct settings_origin *origin);

/* The same for a Prometheus, from an option's value or [fleet] prometheus. If neither names one,
 * the target is this host's daemon. */
bool target_take_prometheus(struct target *target, char *value,
			    const struct settings_origin *origin);

/* Logs why it cannot, and returns an exit status. */
int target_open(const struct target *target, struct api_client **ret);
