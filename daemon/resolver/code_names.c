#include "daemon/resolver/code_names.h"

#include "daemon/os/log.h"
#include "daemon/os/message.h"
#include "daemon/resolver/process_files.h"

#include <vecmond/text.h>

#include <elf.h>
#include <errno.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define NAMES_MAX 2048
#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')
#define MAKE_HARMLESS(array) (TERMINATE(array), TEXT_FORMAT(array, "%s", array))

/* The symbolizer has parsed a stranger's file, and the collector builds paths from its reply. */
static void distrust(struct elf_identity *identity)
{
	TERMINATE(identity->build_id);
	identity->build_id[strspn(identity->build_id, "0123456789abcdef")] = '\0';
	TERMINATE(identity->debug_link);
	if (strchr(identity->debug_link, '/'))
		identity->debug_link[0] = '\0';
}

/* One that has left for want of work is no news. */
static void stop(struct child *child, int why)
{
	int status = child_stop(child);

	if (why == -ETIMEDOUT)
		log_warning("The symbolizer did not answer within %d s, and is replaced",
			    REQUEST_SECONDS);
	else if (WIFSIGNALED(status))
		log_warning("The symbolizer was ended by signal %d, and is replaced",
			    WTERMSIG(status));
}

static int exchange(struct child *child, const struct symbolizer_request *request, int fd,
		    int debug_fd, struct symbolizer_reply *ret)
{
	int r = child->pid > 0 ? 0 : child_start(ROLE_SYMBOLIZER, child);

	if (r >= 0)
		r = message_send(child->socket, request, sizeof(*request), (int[]){ fd, debug_fd },
				 debug_fd < 0 ? 1 : 2);
	if (r >= 0)
		r = message_wait(child->socket, REQUEST_SECONDS);
	if (r >= 0 && message_receive(child->socket, ret, sizeof(*ret), NULL, NULL) != sizeof(*ret))
		r = -EPROTO;
	if (r < 0)
		stop(child, r);
	else
		distrust(&ret->identity);
	return r;
}

int symbolizer_ask(struct symbolizer *symbolizer, const struct symbolizer_request *request, int fd,
		   int debug_fd, struct symbolizer_reply *ret)
{
	bool was_started = symbolizer->child.pid > 0;
	int r = exchange(&symbolizer->child, request, fd, debug_fd, ret);

	/* It may have left, for want of work, before the request arrived. */
	if (r < 0 && r != -ETIMEDOUT && was_started)
		r = exchange(&symbolizer->child, request, fd, debug_fd, ret);
	symbolizer->failed |= r < 0;
	return r;
}

/* The places where GDB looks. A container seldom has debug files, so the host's are tried too. */
enum debug_place { BY_ID, BY_ID_ON_HOST, BESIDE, IN_SUBFOLDER, IN_DEBUG_FOLDER, PLACE_COUNT };

static int open_debug_file(const struct code_file *file, const struct elf_identity *identity,
			   enum debug_place place)
{
	char path[PATH_MAX], magic[SELFMAG];

	if (place < BESIDE ? strlen(identity->build_id) <= 2 : !identity->debug_link[0])
		return -ENOENT;
	if (place < BESIDE)
		snprintf(path, sizeof(path), DEBUG_FOLDER "/.build-id/%.2s/%.126s.debug",
			 identity->build_id, identity->build_id + 2);
	else
		snprintf(path, sizeof(path), "%s%.*s%s%s",
			 place == IN_DEBUG_FOLDER ? DEBUG_FOLDER : "",
			 (int)(text_base_name(file->path) - file->path), file->path,
			 place == IN_SUBFOLDER ? ".debug/" : "", identity->debug_link);

	CLEANUP(closep)
	int fd = place == BY_ID_ON_HOST || file->process < 0
			 ? host_open_path(path)
			 : process_open_path(file->process, path);
	/* A workload can point a link at a file that only the collector may read, such as a key. */
	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	return MOVE_FD(fd);
}

static bool lacks_names(const struct symbolizer_request *request,
			const struct symbolizer_reply *reply)
{
	for (const struct code_name *name = reply->names; name < reply->names + request->count;
	     name++)
		if (request->task == TASK_NAME_FUNCTIONS ? !name->symbol[0] : !name->places[0].line)
			return true;
	return false;
}

static int ask_for_names(struct symbolizer *symbolizer, const struct code_file *file,
			 const struct symbolizer_request *request, struct symbolizer_reply *reply)
{
	int r = symbolizer_ask(symbolizer, request, file->fd, -1, reply);

	for (enum debug_place place = 0;
	     r >= 0 && place < PLACE_COUNT && lacks_names(request, reply); place++) {
		CLEANUP(closep) int debug_fd = open_debug_file(file, &reply->identity, place);

		if (debug_fd >= 0)
			r = symbolizer_ask(symbolizer, request, file->fd, debug_fd, reply);
	}
	return r;
}

/* Stretches that overlap are equal. */
static int compare_keys(const void *left, const void *right)
{
	const struct name_key *a = left, *b = right;

	return memcmp(a->file, b->file, sizeof(a->file))
		       ?: (a->first > b->last) - (a->last < b->first);
}

static const struct named_offset *recall(const struct symbolizer *symbolizer, struct name_key key,
					 uint64_t first, uint64_t last)
{
	key.first = first;
	key.last = last;

	const struct named_offset *const *node = tfind(&key, &symbolizer->names, compare_keys);
	return node ? *node : NULL;
}

static void distrust_name(struct code_name *name, uint64_t offset)
{
	if (offset < name->start || offset >= name->end)
		name->start = name->end = 0;
	MAKE_HARMLESS(name->symbol);
	name->place_count = MIN(MAX(name->place_count, 1), PLACES_MAX);
	for (size_t i = 0; i < PLACES_MAX; i++) {
		MAKE_HARMLESS(name->places[i].function);
		MAKE_HARMLESS(name->places[i].file);
	}
}

/* Without lines, one name serves its whole function. */
static int remember(struct symbolizer *symbolizer, struct name_key key, uint64_t offset,
		    const char *build_id, struct code_name *name)
{
	distrust_name(name, offset);

	bool whole = name->end > 0 && !name->places[0].file[0] &&
		     !recall(symbolizer, key, name->start, name->end - 1);
	struct named_offset *named = malloc(sizeof(*named));
	if (!named)
		return -ENOMEM;

	*named = (struct named_offset){ .key = key, .name = *name };
	named->key.first = whole ? name->start : offset;
	named->key.last = whole ? name->end - 1 : offset;
	TEXT_COPY(named->build_id, build_id);
	if (!tsearch(named, &symbolizer->names, compare_keys)) {
		free(named);
		return -ENOMEM;
	}
	symbolizer->name_count++;
	return 0;
}

static int learn(struct symbolizer *symbolizer, const struct code_file *file, struct name_key key,
		 const struct symbolizer_request *request)
{
	struct symbolizer_reply reply;
	int r = ask_for_names(symbolizer, file, request, &reply);

	for (size_t i = 0; r >= 0 && i < request->count; i++)
		if (!recall(symbolizer, key, request->offsets[i], request->offsets[i]))
			r = remember(symbolizer, key, request->offsets[i], reply.identity.build_id,
				     &reply.names[i]);
	return r;
}

int identify_file(int fd, uint64_t ret[3])
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;
	ret[0] = status.st_dev;
	ret[1] = status.st_ino;
	ret[2] = (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec;
	return 0;
}

int symbolizer_name(struct symbolizer *symbolizer, const struct code_file *file,
		    const uint64_t offsets[], size_t count, const struct named_offset *ret[])
{
	struct symbolizer_request request = { .task = file->installed ? TASK_NAME_FUNCTIONS
								      : TASK_NAME_OFFSETS };
	struct name_key key = { 0 };

	if (identify_file(file->fd, key.file) < 0)
		return -EBADF;
	for (size_t i = 0; i < count; i++)
		if (!recall(symbolizer, key, offsets[i], offsets[i]))
			request.offsets[request.count++] = offsets[i];

	int r = request.count > 0 ? learn(symbolizer, file, key, &request) : 0;
	for (size_t i = 0; r >= 0 && i < count; i++)
		ret[i] = recall(symbolizer, key, offsets[i], offsets[i]);
	return r;
}

static void forget_names(struct symbolizer *symbolizer)
{
	tdestroy(MOVE(symbolizer->names), free);
	symbolizer->name_count = 0;
}

void symbolizer_tidy(struct symbolizer *symbolizer)
{
	if (symbolizer->child.pid > 0 && message_wait(symbolizer->child.socket, 0) == 0)
		stop(&symbolizer->child, 0);
	if (symbolizer->name_count > NAMES_MAX)
		forget_names(symbolizer);
}

void symbolizer_done(struct symbolizer *symbolizer)
{
	symbolizer_tidy(symbolizer);
	child_stop(&symbolizer->child);
	forget_names(symbolizer);
}
