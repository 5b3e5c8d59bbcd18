#include "daemon/resolver/code_names.h"

#include "daemon/os/log.h"
#include "daemon/os/message.h"
#include "daemon/resolver/process_files.h"

#include <vecmond/text.h>

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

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
		snprintf(path, sizeof(path), DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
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

static bool lacks_names(const struct symbolizer_reply *reply, size_t count)
{
	while (count > 0 && reply->names[count - 1].symbol[0])
		count--;
	return count > 0;
}

static int ask_for_names(struct symbolizer *symbolizer, const struct code_file *file,
			 const struct symbolizer_request *request, struct symbolizer_reply *reply)
{
	int r = symbolizer_ask(symbolizer, request, file->fd, -1, reply);

	for (enum debug_place place = 0;
	     r >= 0 && place < PLACE_COUNT && lacks_names(reply, request->count); place++) {
		CLEANUP(closep) int debug_fd = open_debug_file(file, &reply->identity, place);

		if (debug_fd >= 0)
			r = symbolizer_ask(symbolizer, request, file->fd, debug_fd, reply);
	}
	return r;
}

static const struct named_offset *recall(const struct symbolizer *symbolizer, struct name_key key,
					 uint64_t offset)
{
	key.offset = offset;
	for (size_t i = 0; i < symbolizer->name_count; i++)
		if (memcmp(&symbolizer->names[i]->key, &key, sizeof(key)) == 0)
			return symbolizer->names[i];
	return NULL;
}

static int learn(struct symbolizer *symbolizer, const struct code_file *file, struct name_key key,
		 const struct symbolizer_request *request)
{
	struct symbolizer_reply reply;
	int r = ask_for_names(symbolizer, file, request, &reply);

	for (size_t i = 0; r >= 0 && i < request->count; i++) {
		struct named_offset *named = malloc(sizeof(*named));
		if (!named)
			return -ENOMEM;
		key.offset = request->offsets[i];
		*named = (struct named_offset){ .key = key, .name = reply.names[i] };
		TEXT_COPY(named->build_id, reply.identity.build_id);
		TERMINATE(named->name.symbol);
		symbolizer->names[symbolizer->name_count++] = named;
	}
	return r;
}

static void forget_names(struct symbolizer *symbolizer)
{
	while (symbolizer->name_count > 0)
		free(symbolizer->names[--symbolizer->name_count]);
}

/* Names are kept by inode, because anybody can give a file another's build id. */
int symbolizer_name(struct symbolizer *symbolizer, const struct code_file *file,
		    const uint64_t offsets[], size_t count, const struct named_offset *ret[])
{
	struct symbolizer_request request = { .task = TASK_NAME_OFFSETS };
	struct stat status;

	if (fstat(file->fd, &status) < 0)
		return -errno;
	if (symbolizer->name_count + count > ARRAY_LEN(symbolizer->names))
		forget_names(symbolizer);

	const struct name_key key = { .device = status.st_dev,
				      .inode = status.st_ino,
				      .changed_ns = (uint64_t)status.st_ctim.tv_sec * NS_PER_S +
						    (uint64_t)status.st_ctim.tv_nsec };
	for (size_t i = 0; i < count; i++)
		if (!recall(symbolizer, key, offsets[i]))
			request.offsets[request.count++] = offsets[i];

	int r = request.count > 0 ? learn(symbolizer, file, key, &request) : 0;
	for (size_t i = 0; r >= 0 && i < count; i++)
		ret[i] = recall(symbolizer, key, offsets[i]);
	return r;
}

void symbolizer_reap(struct symbolizer *symbolizer)
{
	if (symbolizer->child.pid > 0 && message_wait(symbolizer->child.socket, 0) == 0)
		stop(&symbolizer->child, 0);
}

void symbolizer_done(struct symbolizer *symbolizer)
{
	symbolizer_reap(symbolizer);
	child_stop(&symbolizer->child);
	forget_names(symbolizer);
}
