/* The files of the web page, embedded at build time. */
#pragma once

#include <vecmond/base.h>

struct web_asset {
	const char *path;
	const char *content_type;
	const unsigned char *data;
	size_t size;
};

/* path is that of a request, such as "/" or "/main.js". Returns NULL if no file has it. */
const struct web_asset *web_asset_find(const char *path);
