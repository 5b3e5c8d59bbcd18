#include "daemon/commands/client/target.h"

#include "daemon/os/log.h"

#include <vecmond/address.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

static const struct api_server daemon_server = {
	.name = "the daemon",
	.usual_port = 9465,
	.remedy_if_down = "start vecmond, or give its URL",
};

static const struct api_server prometheus_server = {
	.name = "Prometheus",
	.usual_port = 9090,
	.remedy_if_down = "check that Prometheus runs there. On a host with a daemon, --local "
			  "answers for that host alone",
};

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

/* Gives NULL if the default file does not load. An ordinary user may be unable to read it. */
static bool load_settings(const struct settings_origin *origin, struct settings **ret)
{
	bool named = origin->path || origin->override_count > 0;
	struct problem problem;

	int r = settings_load(origin, &problem, ret);
	if (r < 0 && named)
		log_problem(LOG_ERR, NULL, &problem);
	else if (r < 0 && r != -EACCES)
		log_problem(LOG_WARNING, "Ignoring the settings", &problem);
	return r >= 0 || !named;
}

/* Writes HOST:PORT for reaching a listen address through loopback. False if there is no way. */
static bool word_as_loopback(const char *listen, char text[static URL_SIZE])
{
	struct address address;

	if (address_parse(listen, &address) < 0)
		return false;

	struct in6_addr ip = address_as_ipv6((const struct sockaddr *)&address.socket);
	bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&ip);
	uint32_t ipv4 = ntohl(ip.s6_addr32[3]);
	const char *port = strrchr(listen, ':');

	if (address.any)
		text_format(text, URL_SIZE, "localhost%s", port);
	else if (is_ipv4 ? ipv4 == INADDR_ANY : IN6_IS_ADDR_UNSPECIFIED(&ip))
		text_format(text, URL_SIZE, "%s%s", is_ipv4 ? "127.0.0.1" : "[::1]", port);
	else if (is_ipv4 ? ipv4 >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&ip))
		text_copy(text, URL_SIZE, listen);
	else
		return false;
	return true;
}

/* The daemon knows who asks only on loopback, so such an address comes before any other. */
static void choose_address(const struct string_list *listen, char text[static URL_SIZE])
{
	for (size_t i = 0; i < listen->count; i++)
		if (word_as_loopback(listen->items[i], text))
			return;
	text_copy(text, URL_SIZE, listen->items[0]);
}

static void take_local_daemon(struct target *target, const struct settings *settings)
{
	char address[URL_SIZE];

	TEXT_COPY(target->url, "localhost:9465");
	if (!settings || settings->http.listen.count == 0)
		return;

	const char *certificate = settings->http.tls_certificate;

	choose_address(&settings->http.listen, address);
	TEXT_FORMAT(target->url, "http%s://%s", certificate ? "s" : "", address);
	if (!target->files.ca && certificate && access(certificate, R_OK) == 0) {
		snprintf(target->own_certificate, PATH_MAX, "%s", certificate);
		target->files.ca = target->own_certificate;
		target->files.ca_is_own = true;
	}
}

static void take_and_hide_password(struct target *target, char *argument)
{
	char *at = strrchr(argument, '@'), *scheme_end = strstr(argument, "://");
	char *start = scheme_end && scheme_end < at ? scheme_end + strlen("://") : argument;

	snprintf(target->url, sizeof(target->url), "%s", argument);
	if (at)
		memset(start, '*', (size_t)(at - start));
}

bool target_take_url(struct target *target, char *operand, const struct settings_origin *origin)
{
	CLEANUP(settings_freep) struct settings *settings = NULL;

	if (operand)
		take_and_hide_password(target, operand);
	else if (load_settings(origin, &settings))
		take_local_daemon(target, settings);
	else
		return false;
	return true;
}

bool target_take_prometheus(struct target *target, char *value,
			    const struct settings_origin *origin)
{
	CLEANUP(settings_freep) struct settings *settings = NULL;

	if (!value && !load_settings(origin, &settings))
		return false;
	target->is_prometheus = value || (settings && settings->prometheus_url);
	if (value)
		take_and_hide_password(target, value);
	else if (target->is_prometheus)
		snprintf(target->url, sizeof(target->url), "%s", settings->prometheus_url);
	else
		take_local_daemon(target, settings);
	return true;
}

int target_open(const struct target *target, struct api_client **ret)
{
	struct problem problem;

	int r = api_client_new(target->url,
			       target->is_prometheus ? &prometheus_server : &daemon_server,
			       &target->files, &problem, ret);
	if (r >= 0)
		return EXIT_SUCCESS;
	log_problem(LOG_ERR, NULL, &problem);
	return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}
