/* The collector's end of the exchange. */
#include "daemon/os/message.h"
#include "daemon/symbolizer/symbolizer.h"

#include <errno.h>
#include <string.h>

/* The symbolizer has parsed a stranger's file, and the collector builds paths from its reply. */
static void distrust(struct symbolizer_reply *reply)
{
	struct elf_identity *identity = &reply->identity;

	reply->symbol[sizeof(reply->symbol) - 1] = '\0';
	identity->build_id[sizeof(identity->build_id) - 1] = '\0';
	identity->build_id[strspn(identity->build_id, "0123456789abcdef")] = '\0';
	identity->debug_link[sizeof(identity->debug_link) - 1] = '\0';
	if (strchr(identity->debug_link, '/'))
		identity->debug_link[0] = '\0';
}

static int exchange(struct child *symbolizer, const struct symbolizer_request *request, int fd,
		    int debug_fd, struct symbolizer_reply *ret)
{
	struct symbolizer_reply reply;
	int r = symbolizer->pid > 0 ? 0 : child_start(ROLE_SYMBOLIZER, symbolizer);

	if (r >= 0)
		r = message_send(symbolizer->socket, request, sizeof(*request),
				 (int[]){ fd, debug_fd }, debug_fd < 0 ? 1 : 2);
	if (r >= 0)
		r = message_wait(symbolizer->socket, REQUEST_SECONDS);
	if (r >= 0 &&
	    message_receive(symbolizer->socket, &reply, sizeof(reply), NULL, NULL) != sizeof(reply))
		r = -EPROTO;
	if (r < 0) {
		child_stop(symbolizer);
		return r;
	}
	distrust(&reply);
	*ret = reply;
	return 0;
}

int symbolizer_ask(struct child *symbolizer, const struct symbolizer_request *request, int fd,
		   int debug_fd, struct symbolizer_reply *ret)
{
	bool was_started = symbolizer->pid > 0;
	int r = exchange(symbolizer, request, fd, debug_fd, ret);

	/* It may have left, for want of work, before the request arrived. */
	if (r < 0 && r != -ETIMEDOUT && was_started)
		r = exchange(symbolizer, request, fd, debug_fd, ret);
	return r;
}

void symbolizer_reap(struct child *symbolizer)
{
	if (symbolizer->pid > 0 && message_wait(symbolizer->socket, 0) == 0)
		child_stop(symbolizer);
}
