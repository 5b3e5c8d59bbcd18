#include "daemon/wire/policy.h"

#include "daemon/wire/passwords.h"
#include "daemon/wire/shared_buffer.h"

#include <vecmond/address.h>
#include <vecmond/file.h>

#include <errno.h>
#include <gnutls/gnutls.h>
#include <string.h>

#define FILE_SIZE_MAX (1 << 20)

enum part {
	PART_RULES,
	PART_NETWORKS,
	PART_USERS,
	PART_FIRST_TLS,
	PART_COUNT = PART_FIRST_TLS + TLS_FILE_COUNT
};

/* Every part but the rules is allocated. */
struct draft {
	struct iovec parts[PART_COUNT];
};

static void draft_release(struct draft *draft)
{
	for (int part = PART_NETWORKS; part < PART_COUNT; part++)
		free(draft->parts[part].iov_base);
}

DEFINE_CLEANUP(gnutls_certificate_credentials_t, gnutls_certificate_free_credentials)

/* The result includes its final NUL. */
static int read_text(const char *key, const char *path, struct problem *problem, struct iovec *ret)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	int r = file_read(path, FILE_SIZE_MAX, &text, &size);
	if (r < 0)
		return problem_set(problem, r == -ENOMEM ? r : -EINVAL, "http.%s: %s: %s", key,
				   path, r == -EFBIG ? "larger than 1 MiB" : strerror(-r));
	if (strlen(text) != size)
		return problem_set(problem, -EINVAL,
				   "http.%s: %s: it holds binary data or UTF-16, not plain text",
				   key, path);
	*ret = (struct iovec){ MOVE(text), size + 1 };
	return 0;
}

static int load_networks(const struct string_list *allow, struct problem *problem,
			 struct iovec *ret)
{
	CLEANUP(freep) struct network *networks = calloc(allow->count + 1, sizeof(*networks));
	if (!networks)
		return problem_set(problem, -ENOMEM, "out of memory");

	for (size_t i = 0; i < allow->count; i++)
		if (network_parse(allow->items[i], &networks[i]) < 0)
			return problem_set(problem, -EINVAL, "http.allow: \"%s\" is not a network",
					   allow->items[i]);
	*ret = (struct iovec){ MOVE(networks), allow->count * sizeof(struct network) };
	return 0;
}

static int load_users(const char *path, struct problem *problem, struct iovec *ret)
{
	struct iovec file = { 0 };
	struct user *users;
	size_t count;

	int r = read_text("password_file", path, problem, &file);
	if (r < 0)
		return r;
	r = passwords_parse(file.iov_base, problem, &users, &count);
	free(file.iov_base);
	if (r < 0)
		return problem_set_remedy(problem, r, problem->remedy, "http.password_file: %s: %s",
					  path, problem->reason);
	*ret = PART(users, count);
	return 0;
}

static gnutls_datum_t pem_datum(const struct iovec *file)
{
	return (gnutls_datum_t){ file->iov_base, (unsigned)file->iov_len - 1 };
}

/* Loads the files as the server will, so that a bad one is refused before anything changes. */
static int try_tls(const struct http_settings *settings, const struct iovec files[],
		   struct problem *problem)
{
	CLEANUP(gnutls_certificate_free_credentialsp) gnutls_certificate_credentials_t test = NULL;
	gnutls_datum_t certificate = pem_datum(&files[TLS_CERTIFICATE]);
	gnutls_datum_t key = pem_datum(&files[TLS_KEY]);

	if (gnutls_certificate_allocate_credentials(&test) < 0)
		return problem_set(problem, -ENOMEM, "out of memory");
	int r = gnutls_certificate_set_x509_key_mem(test, &certificate, &key, GNUTLS_X509_FMT_PEM);
	if (r < 0)
		return problem_set_remedy(
			problem, -EINVAL, "Give a PEM certificate and its own key, not encrypted.",
			"http.tls_certificate %s and http.tls_key %s do not load: %s",
			settings->tls_certificate, settings->tls_key, gnutls_strerror(r));
	if (!settings->tls_client_ca)
		return 0;

	gnutls_datum_t authorities = pem_datum(&files[TLS_CLIENT_CA]);
	if (gnutls_certificate_set_x509_trust_mem(test, &authorities, GNUTLS_X509_FMT_PEM) <= 0)
		return problem_set(problem, -EINVAL, "http.tls_client_ca: %s: no PEM certificate",
				   settings->tls_client_ca);
	return 0;
}

static int load_tls(const struct http_settings *settings, struct problem *problem,
		    struct iovec files[])
{
	static const char *const keys[] = { "tls_certificate", "tls_key", "tls_client_ca" };
	const char *paths[] = { settings->tls_certificate, settings->tls_key,
				settings->tls_client_ca };

	if (!paths[TLS_CERTIFICATE] && !paths[TLS_KEY] && !paths[TLS_CLIENT_CA])
		return 0;
	if (!paths[TLS_CERTIFICATE] || !paths[TLS_KEY])
		return problem_set(problem, -EINVAL,
				   "TLS needs both http.tls_certificate and http.tls_key");

	for (int file = 0; file < TLS_FILE_COUNT && paths[file]; file++) {
		int r = read_text(keys[file], paths[file], problem, &files[file]);
		if (r < 0)
			return r;
	}
	return try_tls(settings, files, problem);
}

int policy_post(struct shared_buffer *buffer, const struct http_settings *settings,
		struct problem *problem)
{
	const struct policy_rules rules = { settings->process_detail, settings->max_connections,
					    settings->max_connections_per_client,
					    settings->login_required, settings->timeout_ns };
	CLEANUP(draft_release) struct draft draft = { .parts[PART_RULES] = PART(&rules, 1) };

	int r = load_networks(&settings->allow, problem, &draft.parts[PART_NETWORKS]);
	if (r == 0 && settings->password_file)
		r = load_users(settings->password_file, problem, &draft.parts[PART_USERS]);
	if (r == 0)
		r = load_tls(settings, problem, &draft.parts[PART_FIRST_TLS]);
	if (r < 0 || !buffer)
		return r;

	r = shared_buffer_write(buffer, draft.parts, PART_COUNT);
	if (r < 0)
		return problem_set(problem, r, "cannot pass on the [http] settings: %s",
				   strerror(-r));
	return 0;
}

static bool records_valid(const struct policy *policy)
{
	for (size_t i = 0; i < policy->network_count; i++)
		if (policy->networks[i].bits > 128)
			return false;
	for (size_t i = 0; i < policy->user_count; i++)
		if (!user_valid(&policy->users[i]))
			return false;
	return (unsigned)policy->rules.process_detail <= PROCESS_DETAIL_NONE &&
	       policy->rules.max_connections > 0 && policy->rules.max_connections_per_client > 0 &&
	       !policy->tls[TLS_CERTIFICATE] == !policy->tls[TLS_KEY] &&
	       (policy->tls[TLS_KEY] || !policy->tls[TLS_CLIENT_CA]);
}

int policy_decode(const struct buffer_copy *copy, struct policy *ret)
{
	struct policy policy = { 0 };

	if (copy->parts[PART_RULES].iov_len != sizeof(policy.rules))
		return -EBADMSG;
	memcpy(&policy.rules, copy->parts[PART_RULES].iov_base, sizeof(policy.rules));
	policy.networks = buffer_copy_records(copy, PART_NETWORKS, sizeof(struct network),
					      &policy.network_count);
	policy.users =
		buffer_copy_records(copy, PART_USERS, sizeof(struct user), &policy.user_count);

	for (int file = 0; file < TLS_FILE_COUNT; file++) {
		const struct iovec *part = &copy->parts[PART_FIRST_TLS + file];

		if (part->iov_len == 0)
			continue;
		policy.tls[file] = part->iov_base;
		if (policy.tls[file][part->iov_len - 1])
			return -EBADMSG;
	}
	if (!policy.networks || !policy.users || !records_valid(&policy))
		return -EBADMSG;
	*ret = policy;
	return 0;
}

bool policy_same_tls(const struct policy *a, const struct policy *b)
{
	for (int file = 0; file < TLS_FILE_COUNT; file++)
		if (strcmp(a->tls[file] ? a->tls[file] : "", b->tls[file] ? b->tls[file] : "") != 0)
			return false;
	return true;
}
