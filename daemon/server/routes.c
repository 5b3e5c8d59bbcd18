#include "daemon/server/routes.h"

#include "daemon/server/documents.h"
#include "daemon/server/headers.h"
#include "daemon/server/profile_document.h"
#include "daemon/server/profile_feed.h"
#include "daemon/server/replies.h"
#include "daemon/server/web/assets.h"

#include <vecmond/hash.h>

#include <errno.h>
#include <string.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PAGE_POLICY                                                                                \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

/* A reply whose bytes last as long as the program. */
struct fixed_reply {
	unsigned status;
	const char *content_type;
	const void *data;
	size_t size;
	const char *header[2]; /* One more name and value, if any. */
};

static enum MHD_Result send_fixed(struct MHD_Connection *http, struct fixed_reply reply)
{
	CLEANUP(MHD_destroy_responsep)
	struct MHD_Response *response = MHD_create_response_from_buffer(
		reply.size, (void *)reply.data, MHD_RESPMEM_PERSISTENT);

	if (!response || response_add_headers(response, reply.content_type) < 0 ||
	    (reply.header[0] &&
	     !MHD_add_response_header(response, reply.header[0], reply.header[1])))
		return MHD_NO;
	return MHD_queue_response(http, reply.status, response);
}

static enum MHD_Result send_text_with(struct MHD_Connection *http, unsigned status,
				      const char *text, const char *name, const char *value)
{
	return send_fixed(http, (struct fixed_reply){
					status, PLAIN_TEXT, text, strlen(text), { name, value } });
}

static enum MHD_Result send_text(struct MHD_Connection *http, unsigned status, const char *text)
{
	return send_text_with(http, status, text, NULL, NULL);
}

static enum MHD_Result send_unavailable(struct MHD_Connection *http, int error)
{
	const char *why = "The collector's snapshot cannot be read.\n";

	if (error == -ENODATA)
		why = "There is no snapshot yet.\n";
	else if (error == -ESTALE)
		why = "The last snapshot is stale: the collector has stopped or is stuck.\n";
	else if (error == -EBUSY)
		why = "The collector has stopped in the middle of writing a snapshot.\n";
	else if (error == -ENOMEM)
		why = "The server is out of memory.\n";
	return send_text(http, MHD_HTTP_SERVICE_UNAVAILABLE, why);
}

static const char *header(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->http, MHD_HEADER_KIND, name);
}

static struct viewer identify(const struct request *request)
{
	if (request->authenticated || request->process_detail == PROCESS_DETAIL_ANY)
		return (struct viewer){ .role = VIEWER_ADMINISTRATOR };
	/* A proxy asks for clients that are anywhere, and a browser for any web page. */
	if (request->uid == UID_UNKNOWN || header(request, "Forwarded") ||
	    header(request, "X-Forwarded-For") || !header_host_is_literal(header(request, "Host")))
		return (struct viewer){ .role = VIEWER_STRANGER };
	return (struct viewer){ VIEWER_USER, request->uid };
}

/* Prometheus and the agents that stand in for it all say how long they will wait. */
static uint64_t scraper_of(const struct request *request)
{
	const char *timeout = header(request, "X-Prometheus-Scrape-Timeout-Seconds");
	uint64_t hash = hash_bytes(HASH_START, &request->address, sizeof(request->address));

	return timeout ? hash_string(hash_string(hash, timeout),
				     header(request, "User-Agent") ?: "")
		       : 0;
}

static const char *argument(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->http, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result send_reply(struct replies *replies, const struct request *request,
				  const struct reply_request *wanted)
{
	struct MHD_Response *response;

	int r = replies_get(replies, wanted, &response);
	if (r < 0)
		return send_unavailable(request->http, r);
	return MHD_queue_response(request->http, MHD_HTTP_OK, response);
}

static enum MHD_Result send_profile(struct replies *replies, const struct request *request,
				    struct reply_request wanted)
{
	bool patient = strcmp(argument(request, "wait") ?: "", "0") != 0;
	struct profile profile;

	request->wait->seconds = profile_seconds(argument(request, "seconds"));
	if (request->wait->seconds == 0)
		return send_text(request->http, MHD_HTTP_BAD_REQUEST, PROFILE_USAGE);

	int r = profile_feed_get(request->profiles, request->wait, patient, &profile);
	if (r < 0)
		return r == -EINPROGRESS ? MHD_YES : send_unavailable(request->http, r);
	wanted.profile = &profile;
	return send_reply(replies, request, &wanted);
}

static enum MHD_Result send_document(struct replies *replies, const struct request *request,
				     const struct document *document)
{
	struct reply_request wanted = {
		.document = document,
		.viewer = identify(request),
		.gzip = header_accepts_gzip(header(request, "Accept-Encoding")),
		.scraper = scraper_of(request),
	};

	if (document->shows != SHOWS_FIGURES && request->process_detail == PROCESS_DETAIL_NONE) {
		if (document->shows == SHOWS_ONLY_DETAIL)
			return send_text(
				request->http, MHD_HTTP_FORBIDDEN,
				"Process detail is turned off by http.process_detail = none.\n");
		wanted.viewer.role = VIEWER_STRANGER;
	}
	if (document->shows == SHOWS_ONLY_DETAIL && wanted.viewer.role == VIEWER_STRANGER)
		return send_text(request->http, MHD_HTTP_FORBIDDEN,
				 "With http.process_detail = local, process detail is for a user "
				 "of this host "
				 "who asks at localhost, and for authenticated clients.\n");
	if (document->argument)
		wanted.argument = argument(request, document->argument);
	return document->from_profile ? send_profile(replies, request, wanted)
				      : send_reply(replies, request, &wanted);
}

enum MHD_Result route_request(struct replies *replies, const struct request *request)
{
	const char *path = request->path;
	const struct document *document =
		document_find(path, header_choose_format(header(request, "Accept")));
	if (document)
		return send_document(replies, request, document);

	const struct web_asset *asset = web_asset_find(path);
	if (!asset)
		return send_text(request->http, MHD_HTTP_NOT_FOUND, "Not found. Try /metrics.\n");
	return send_fixed(
		request->http,
		(struct fixed_reply){ .status = MHD_HTTP_OK,
				      .content_type = asset->content_type,
				      .data = asset->data,
				      .size = asset->size,
				      .header = { "Content-Security-Policy", PAGE_POLICY } });
}

enum MHD_Result route_refuse_method(struct MHD_Connection *http)
{
	return send_text_with(http, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET or HEAD.\n", "Allow",
			      "GET, HEAD");
}

enum MHD_Result route_ask_for_password(struct MHD_Connection *http)
{
	return send_text_with(http, MHD_HTTP_UNAUTHORIZED, "Give a valid user and password.\n",
			      "WWW-Authenticate", "Basic realm=\"vecmond\", charset=\"UTF-8\"");
}
