#include "daemon/profiles/window.h"

#include <vecmond/named_stack.h>

/* Together about 28 MiB, which takes hundreds of busy CPUs. */
#define STRING_BYTES_MAX (4 << 20)
#define FRAMES_MAX (1 << 17)
#define NODES_MAX (1 << 19)
#define EXACT_ROWS_MAX (1 << 17)

#define WHOLE_WINDOW 1000000

/* How much coarser time becomes once there are too many rows. */
#define COARSE_TICKS 4

struct window window_empty(void)
{
	return (struct window){ .frames = RECORD_SET(struct profile_frame),
				.nodes = RECORD_SET(struct profile_node),
				.rows = RECORD_SET_UP_TO(struct profile_row, samples) };
}

/* Returns the node of a frame that parent calls. Without memory the frame is left out. */
static uint32_t call(struct window *window, uint32_t parent, const struct named_frame *named)
{
	struct string_table *strings = &window->strings;
	const struct profile_frame frame = { .offset = named->has_offset ? named->offset : 0,
					     .object = string_intern(strings, named->object),
					     .build_id = string_intern(strings, named->build_id),
					     .function = string_intern(strings, named->function),
					     .file = string_intern(strings, named->file),
					     .line = named->line };
	const struct profile_node node = { record_set_number(&window->frames, &frame), parent };

	return (node.frame ? record_set_number(&window->nodes, &node) : 0) ?: parent;
}

static uint32_t call_label(struct window *window, uint32_t parent, const char *label)
{
	return call(window, parent,
		    &(struct named_frame){
			    .function = label, .file = "", .object = "", .build_id = "" });
}

static uint32_t call_all(struct window *window, const struct named_stack *stack, bool in_kernel)
{
	uint32_t node = stack->placeholder ? call_label(window, 0, stack->placeholder) : 0;

	for (unsigned i = stack->count; i-- > 0;)
		node = call(window, node, &stack->frames[i]);
	if (in_kernel || !node)
		node = call_label(window, node, in_kernel ? "[kernel]" : "[unknown]");
	return node;
}

/* In parts of WHOLE_WINDOW, by the limit that is nearest, with room for one more stack. */
static uint32_t fullness(const struct window *window)
{
	uint64_t string_bytes = window->strings.size + (size_t)NAMED_FRAMES_MAX * STRING_SIZE_MAX;
	uint64_t frames = window->frames.count + 2 * (size_t)NAMED_FRAMES_MAX;
	uint64_t nodes = window->nodes.count + 2 * (size_t)NAMED_FRAMES_MAX;
	uint64_t rows = window->rows.count;

	return (uint32_t)MAX(
		MAX(WHOLE_WINDOW * string_bytes / STRING_BYTES_MAX,
		    WHOLE_WINDOW * frames / FRAMES_MAX),
		MAX(WHOLE_WINDOW * nodes / NODES_MAX, WHOLE_WINDOW * rows / EXACT_ROWS_MAX));
}

static void add_row(struct window *window, const struct profile_row *row)
{
	struct profile_row *sum = row->node ? record_set_get(&window->rows, row) : NULL;

	if (!sum)
		return;
	sum->samples += row->samples;
	sum->ns += row->ns;
}

bool window_add(struct window *window, struct profile_row row, const char *workload,
		const struct named_stack *stack)
{
	struct holder holder = holder_of(row.uid, workload);
	uint32_t before = fullness(window);
	bool fits =
		shares_may_grow(&window->shares, holder, WHOLE_WINDOW - MIN(before, WHOLE_WINDOW));

	row.workload = string_intern(&window->strings, workload);
	if (fits) {
		row.node = call_all(window, stack, row.class == CLASS_KERNEL);
	} else {
		row.node = call_label(window, 0, "[too many stacks]");
		row.tick -= row.tick % COARSE_TICKS;
		row.pid = 0;
	}
	add_row(window, &row);
	shares_take_amount(&window->shares, holder, fullness(window) - before);
	return fits;
}

/* moved[] has the new number of each node that has been moved. */
static uint32_t move_node(const struct profile *from, struct window *to, uint32_t moved[],
			  uint32_t number)
{
	uint32_t path[NAMED_FRAMES_MAX + 2];
	size_t depth = 0;

	for (; number && !moved[number] && depth < ARRAY_LEN(path);
	     number = from->nodes[number - 1].parent)
		path[depth++] = number;

	uint32_t node = moved[number];
	while (depth-- > 0) {
		const struct profile_frame *frame =
			&from->frames[from->nodes[path[depth] - 1].frame - 1];
		const struct named_frame named = {
			.function = string_get(&from->strings, frame->function),
			.file = string_get(&from->strings, frame->file),
			.object = string_get(&from->strings, frame->object),
			.build_id = string_get(&from->strings, frame->build_id),
			.offset = frame->offset,
			.line = (uint32_t)frame->line,
			.has_offset = true,
		};

		node = moved[path[depth]] = call(to, node, &named);
	}
	return node;
}

void window_forget(struct window *window, uint32_t first_tick)
{
	CLEANUP(freep) uint32_t *moved = calloc(window->nodes.count + 1, sizeof(*moved));
	struct window kept = window_empty();
	struct profile old;

	window_lend(window, &old);
	for (size_t i = 0; moved && i < old.row_count; i++) {
		struct profile_row row = old.rows[i];

		if (row.tick < first_tick)
			continue;

		const char *workload = string_get(&old.strings, row.workload);
		uint32_t before = fullness(&kept);
		row.workload = string_intern(&kept.strings, workload);
		row.node = move_node(&old, &kept, moved, row.node);
		add_row(&kept, &row);
		shares_take_amount(&kept.shares, holder_of(row.uid, workload),
				   fullness(&kept) - before);
	}
	if (!moved)
		return;
	window_clear(window);
	*window = kept;
}

void window_lend(const struct window *window, struct profile *profile)
{
	*profile = (struct profile){ .strings = window->strings,
				     .frames = window->frames.records,
				     .frame_count = window->frames.count,
				     .nodes = window->nodes.records,
				     .node_count = window->nodes.count,
				     .rows = window->rows.records,
				     .row_count = window->rows.count };
}

void window_clear(struct window *window)
{
	string_table_done(&window->strings);
	record_set_clear(&window->frames);
	record_set_clear(&window->nodes);
	record_set_clear(&window->rows);
	*window = window_empty();
}
