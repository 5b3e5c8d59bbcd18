#include "daemon/commands/client/target.h"

#include "daemon/os/log.h"

#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

bool target_take_option(struct target *target, int option)
{
	if (option == OPTION_CA)
		target->files.ca = optarg;
	else if (option == OPTION_CERT)
		target->files.certificate = optarg;
	else if (option == OPTION_KEY)
		target->files.key = optarg;
	else
		return false;
	return true;
}

/* An ordinary user may be unable to read the daemon's file, and then gets the usual port. */
static bool find_local_url(const struct settings_origin *origin, struct target *target)
{
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct problem problem;

	TEXT_COPY(target->url, "localhost:9465");
	if (settings_load(origin, &problem, &settings) < 0) {
		bool named = origin->path || origin->override_count > 0;

		if (named)
			log_problem(LOG_ERR, NULL, &problem);
		return !named;
	}

	const struct http_settings *http = &settings->http;
	if (http->listen.count > 0)
		TEXT_FORMAT(target->url, "http%s://%s%s", http->tls_certificate ? "s" : "",
			    http->listen.items[0][0] == ':' ? "localhost" : "",
			    http->listen.items[0]);
	if (!target->files.ca && http->tls_certificate &&
	    access(http->tls_certificate, R_OK) == 0) {
		snprintf(target->own_certificate, PATH_MAX, "%s", http->tls_certificate);
		target->files.ca = target->own_certificate;
		target->files.ca_is_own = true;
	}
	return true;
}

bool target_take_url(struct target *target, char *operand, const struct settings_origin *origin)
{
	if (!operand)
		return find_local_url(origin, target);

	char *at = strrchr(operand, '@'), *scheme_end = strstr(operand, "://");
	char *start = scheme_end && scheme_end < at ? scheme_end + strlen("://") : operand;

	snprintf(target->url, sizeof(target->url), "%s", operand);
	if (at)
		memset(start, '*', (size_t)(at - start));
	return true;
}

int target_open(const struct target *target, struct api_client **ret)
{
	struct problem problem;

	int r = api_client_new(target->url, &target->files, &problem, ret);
	if (r >= 0)
		return EXIT_SUCCESS;
	log_problem(LOG_ERR, NULL, &problem);
	return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}
