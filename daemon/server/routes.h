/* Which reply a request gets, once its sender has been let in. */
#pragma once

#include <vecmond/settings.h>

#include <microhttpd.h>
#include <netinet/in.h>

struct profile_feed;
struct profile_wait;
struct replies;

struct request {
	struct MHD_Connection *http;
	const char *path;
	struct in6_addr address; /* The client's. */
	uint32_t uid;		 /* Of a client on a loopback address, else UID_UNKNOWN. */
	bool authenticated;	 /* By a password or a client certificate. */
	enum process_detail process_detail;
	const struct profile_feed *profiles;
	struct profile_wait *wait;
};

/* Each queues a reply, or else leaves the request's wait waiting. MHD_NO closes the connection. */
enum MHD_Result route_request(struct replies *replies, const struct request *request);
enum MHD_Result route_refuse_method(struct MHD_Connection *http);
enum MHD_Result route_ask_for_password(struct MHD_Connection *http);
