#include "daemon/commands/stat/stack_text.h"

#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <string.h>

#define OWN_FRAMES_SHOWN 8
#define LEAF_FRAMES_SHOWN 3
#define FRAMES_SHOWN_WITHOUT_CALLER 12

/* Shows the innermost few frames, which say what a library was doing, and the user's own, which say
 * how it came to that. Returns the end of those that are shown. */
static size_t choose_frames(const struct frame frames[], size_t count, bool has_caller,
			    bool shown[])
{
	size_t leaves = has_caller ? LEAF_FRAMES_SHOWN : FRAMES_SHOWN_WITHOUT_CALLER;
	size_t own = 0, end = 0;

	for (size_t i = 0; i < count; i++) {
		shown[i] = frames[i].library ? i < leaves && own == 0 : own++ < OWN_FRAMES_SHOWN;
		end = shown[i] ? i + 1 : end;
	}
	return end;
}

void stack_print(const struct string_table *strings, const struct call_stack *stack,
		 const char *lead, FILE *stream)
{
	struct frame frames[STACK_FRAMES_MAX];
	bool shown[STACK_FRAMES_MAX];
	char text[640], indent[16];
	size_t count = stack_get(strings, stack->frames, frames), folded = 0;
	size_t end = choose_frames(frames, count, frame_is_known(&stack->caller), shown);

	TEXT_FORMAT(indent, "%*s", (int)strlen(lead), "");
	for (size_t i = 0; i < end; i++) {
		if (!shown[i]) {
			folded++;
			continue;
		}
		if (folded > 0)
			fprintf(stream, "%s... %zu in libraries\n", indent, folded);
		folded = 0;
		frame_describe(strings, &frames[i], frames[i].library ? BASE_NAMES : FULL_PATHS,
			       text, sizeof(text));
		fprintf(stream, "%s%s%s\n", lead, text, frames[i].guessed ? ", guessed" : "");
		lead = indent;
	}
	if (stack->note)
		print_paragraph(stream, lead, string_get(strings, stack->note));
	else if (count > 0 && !stack->complete)
		fprintf(stream, "%s... and more that could not be unwound\n", indent);
}
