/* What a request's headers ask for. Each argument is a header's value, or NULL if it is absent. */
#pragma once

#include "daemon/formats/metrics/exposition.h"

/* The supported type with the highest weight, the first among equals. With none, text. */
enum format header_choose_format(const char *accept);

bool header_accepts_gzip(const char *accept_encoding);

/* Whether Host is an address or localhost. Any other name may be one that a web page's owner has
 * pointed at this machine, so that the browser lets the page read the reply (DNS rebinding). */
bool header_host_is_literal(const char *host);
