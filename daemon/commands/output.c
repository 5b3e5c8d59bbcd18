#include "daemon/commands/output.h"

#include "daemon/json/json.h"
#include "daemon/log.h"

#include <errno.h>
#include <string.h>

int json_print(struct json_builder *json, FILE *stream)
{
	CLEANUP(cJSON_Deletep) cJSON *tree = json_finish(json);
	CLEANUP(freep) char *text = tree ? cJSON_Print(tree) : NULL;

	if (!text)
		return -ENOMEM;
	fprintf(stream, "%s\n", text);
	return 0;
}

int output_finish(int error)
{
	if (error >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		error = errno ? -errno : -EIO;
	if (error >= 0)
		return EXIT_SUCCESS;
	log_error("cannot write the output: %s", strerror(-error));
	return EXIT_FAILURE;
}
