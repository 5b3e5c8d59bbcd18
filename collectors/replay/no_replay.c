/* For architectures that have no interpreter. */
#include <vecmond/replay.h>

#include <errno.h>

int replayer_new(struct replayer **ret)
{
	(void)ret;
	return -EOPNOTSUPP;
}

void replayer_free(struct replayer *replayer)
{
	(void)replayer;
}

void replay(struct replayer *replayer, const struct replay_request *request,
	    struct replay_result *ret)
{
	(void)replayer;
	(void)request;
	*ret = (struct replay_result){ .outcome = REPLAY_UNSUPPORTED };
}
