#include "daemon/resolver/symbolizer_client.h"

#include "daemon/os/log.h"
#include "daemon/os/message.h"
#include "daemon/resolver/process_files.h"

#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define NAMES_MAX 8192
#define RULES_MAX 8192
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
	size_t size = symbolizer_reply_size(request);
	int r = child->pid > 0 ? 0 : child_start(ROLE_SYMBOLIZER, child);

	if (r >= 0)
		r = message_send(child->socket, request, sizeof(*request), (int[]){ fd, debug_fd },
				 debug_fd < 0 ? 1 : 2);
	if (r >= 0)
		r = message_wait(child->socket, REQUEST_SECONDS);
	if (r >= 0 && message_receive(child->socket, ret, size, NULL, NULL) != (ssize_t)size)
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
	if (symbolizer->failed)
		return -EAGAIN;

	bool was_started = symbolizer->child.pid > 0;
	int r = exchange(&symbolizer->child, request, fd, debug_fd, ret);

	/* It may have left, for want of work, before the request arrived. */
	if (r < 0 && r != -ETIMEDOUT && was_started)
		r = exchange(&symbolizer->child, request, fd, debug_fd, ret);
	symbolizer->failed = r < 0;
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
	     r >= 0 && !file->is_image && place < PLACE_COUNT && lacks_names(request, reply);
	     place++) {
		CLEANUP(closep) int debug_fd = open_debug_file(file, &reply->identity, place);

		if (debug_fd >= 0)
			r = symbolizer_ask(symbolizer, request, file->fd, debug_fd, reply);
	}
	return r;
}

static void distrust_name(struct code_name *name, uint64_t offset)
{
	if (offset < name->start || offset >= name->end)
		name->start = name->end = 0;
	MAKE_HARMLESS(name->symbol);
	name->place_count = MIN(MAX(name->place_count, 1), PLACES_MAX);
	for (size_t i = 0; i < name->place_count; i++) {
		MAKE_HARMLESS(name->places[i].function);
		MAKE_HARMLESS(name->places[i].file);
	}
}

static struct named_frame frame_of(const struct code_name *name, unsigned index,
				   const char *build_id)
{
	const struct source_place *place = &name->places[index];

	return (struct named_frame){ .function = place->function,
				     .file = place->file,
				     .build_id = build_id,
				     .symbol = name->symbol,
				     .function_start = name->start,
				     .function_end = name->end,
				     .line = place->line,
				     .library = source_is_installed(place->function, place->file) };
}

static void remember_name(struct symbolizer *symbolizer, const struct code_file *file,
			  uint64_t offset, const char *build_id, struct code_name *name)
{
	struct named_frame frames[PLACES_MAX];

	distrust_name(name, offset);
	for (unsigned i = 0; i < name->place_count; i++) {
		frames[i] = frame_of(name, i, build_id);
		frames[i].compiler = file->compiler;
	}

	size_t size = name->place_count * sizeof(frames[0]);
	struct code_names *names =
		malloc(sizeof(*names) + size + named_frames_text_size(frames, name->place_count));
	if (!names)
		return;

	/* Without lines, one name serves its whole function. */
	bool whole = name->end > 0 && !name->places[0].file[0];
	names->stretch = (struct stretch){ file->id, whole ? name->start : offset,
					   whole ? name->end - 1 : offset };
	names->count = name->place_count;
	named_frames_move_text(names->frames, names->count, mempcpy(names->frames, frames, size));
	code_cache_add(&symbolizer->names, &names->stretch, offset);
}

void symbolizer_learn_names(struct symbolizer *symbolizer, const struct code_file *file,
			    const uint64_t offsets[], size_t count)
{
	struct symbolizer_request request = { file->installed ? TASK_NAME_FUNCTIONS
							      : TASK_NAME_OFFSETS,
					      (uint32_t)count, .is_image = file->is_image };
	struct symbolizer_reply reply;
	char build_id[41];

	memcpy(request.offsets, offsets, count * sizeof(offsets[0]));
	if (ask_for_names(symbolizer, file, &request, &reply) < 0)
		return;
	TEXT_COPY(build_id, reply.identity.build_id);
	for (size_t i = 0; i < count; i++)
		remember_name(symbolizer, file, offsets[i], build_id, &reply.names[i]);
}

void symbolizer_learn_rule(struct symbolizer *symbolizer, const struct code_file *file,
			   uint64_t offset)
{
	const struct symbolizer_request request = { TASK_FIND_RULE, 1, file->is_image,
						    .offsets = { offset } };
	CLEANUP(freep) struct code_rule *known = malloc(sizeof(*known));
	struct symbolizer_reply reply;

	if (!known || symbolizer_ask(symbolizer, &request, file->fd, -1, &reply) < 0)
		return;
	/* One search of a stack can ask for many, and no rule is in use between two. */
	if (symbolizer->rules.count >= RULES_MAX)
		code_cache_clear(&symbolizer->rules);
	*known = (struct code_rule){ { file->id, reply.unwind.start, reply.unwind.end - 1 },
				     reply.unwind.rule };
	if (reply.unwind.end == 0)
		known->stretch.first = known->stretch.last = offset;
	code_cache_add(&symbolizer->rules, &MOVE(known)->stretch, offset);
}

void symbolizer_tidy(struct symbolizer *symbolizer)
{
	symbolizer->failed = false;
	if (symbolizer->child.pid > 0 && message_wait(symbolizer->child.socket, 0) == 0)
		stop(&symbolizer->child, 0);
	if (symbolizer->names.count > NAMES_MAX)
		code_cache_clear(&symbolizer->names);
}

void symbolizer_done(struct symbolizer *symbolizer)
{
	symbolizer_tidy(symbolizer);
	child_stop(&symbolizer->child);
	code_cache_clear(&symbolizer->names);
	code_cache_clear(&symbolizer->rules);
}
