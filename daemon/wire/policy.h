/* Whom the server answers, and how: the [http] settings with the contents of the files that they
 * name. The collector reads and checks those files, which the server could not open. */
#pragma once

#include <vecmond/settings.h>

struct shared_buffer;
struct network;
struct buffer_copy;
struct user;

struct policy_rules {
	enum process_detail process_detail;
	unsigned max_connections;
	unsigned max_connections_per_client;
	uint32_t login_required;
	uint64_t timeout_ns;
};

enum tls_file { TLS_CERTIFICATE, TLS_KEY, TLS_CLIENT_CA, TLS_FILE_COUNT };

struct policy {
	struct policy_rules rules;
	const struct network *networks; /* With none, every address is allowed. */
	size_t network_count;
	const struct user *users; /* With none, no password is needed. */
	size_t user_count;
	const char *tls[TLS_FILE_COUNT]; /* PEM text, or NULL. */
};

/* Reads and checks the files. Returns -EINVAL for bad configuration, and problem names the setting.
 * Nothing is posted if buffer is NULL. */
int policy_post(struct shared_buffer *buffer, const struct http_settings *settings,
		struct problem *problem);

static inline int policy_check(const struct http_settings *settings, struct problem *problem)
{
	return policy_post(NULL, settings, problem);
}

/* Points a policy into the copy. Returns -EBADMSG. */
int policy_decode(const struct buffer_copy *copy, struct policy *ret);

bool policy_same_tls(const struct policy *a, const struct policy *b);
