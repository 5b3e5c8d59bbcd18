#include "daemon/server/web/assets.h"

#include <string.h>

/* Defines assets[]. build-aux/embed-web.sh writes it. */
#include "daemon/server/web/assets.inc"

const struct web_asset *web_asset_find(const char *path)
{
	for (size_t i = 0; i < ARRAY_LEN(assets); i++)
		if (strcmp(assets[i].path, path) == 0)
			return &assets[i];
	return NULL;
}
