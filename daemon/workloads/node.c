#include "daemon/workloads/node.h"

#include <vecmond/base.h>

void node_name(char name[static NODE_NAME_SIZE])
{
	snprintf(name, NODE_NAME_SIZE, "%s", getenv("VECMOND_NODE_NAME") ?: "");
	if (!name[0])
		gethostname(name, NODE_NAME_SIZE);
}
