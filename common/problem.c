#include <vecmond/problem.h>
#include <vecmond/text.h>

#include <stdarg.h>
#include <string.h>

PRINTF(3, 0)
static void fill(struct problem *problem, const char *remedy, const char *format, va_list arguments)
{
	/* Built aside, since an argument may be the problem's own earlier text. */
	char reason[sizeof(problem->reason) + 4];
	struct problem filled = { 0 };

	vsnprintf(reason, sizeof(reason), format, arguments);
	TEXT_COPY(filled.reason, reason);
	TEXT_COPY(filled.remedy, remedy);
	*problem = filled;
}

int problem_set(struct problem *problem, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(problem, "", format, arguments);
	va_end(arguments);
	return error;
}

int problem_set_remedy(struct problem *problem, int error, const char *remedy, const char *format,
		       ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(problem, remedy, format, arguments);
	va_end(arguments);
	return error;
}

void problem_append(struct problem *problem, const struct problem *more)
{
	if (!more->reason[0] || strstr(problem->reason, more->reason))
		return;
	TEXT_FORMAT(problem->reason, "%s%s%s", problem->reason, problem->reason[0] ? "; " : "",
		    more->reason);
	if (!problem->remedy[0])
		TEXT_COPY(problem->remedy, more->remedy);
}
