#include "daemon/wire/profile_wire.h"

#include "daemon/wire/shared_buffer.h"

#include <errno.h>

enum { PART_SPAN, PART_STRINGS, PART_FRAMES, PART_NODES, PART_ROWS };

int profile_post(struct shared_buffer *buffer, const struct profile *profile)
{
	const struct iovec parts[] = {
		[PART_SPAN] = PART(&profile->span, 1),
		[PART_STRINGS] = PART(profile->strings.bytes, profile->strings.size),
		[PART_FRAMES] = PART(profile->frames, profile->frame_count),
		[PART_NODES] = PART(profile->nodes, profile->node_count),
		[PART_ROWS] = PART(profile->rows, profile->row_count),
	};

	return shared_buffer_write(buffer, parts, ARRAY_LEN(parts));
}

/* Strings need no more than an end: any id is safe, and the encoder cleans their text. */
static bool numbers_fit(const struct profile *profile)
{
	for (size_t i = 0; i < profile->node_count; i++)
		if (profile->nodes[i].frame - 1 >= profile->frame_count ||
		    profile->nodes[i].parent > i)
			return false;
	for (size_t i = 0; i < profile->row_count; i++)
		if (profile->rows[i].node - 1 >= profile->node_count ||
		    profile->rows[i].class >= CLASS_COUNT || profile->rows[i].width >= WIDTH_COUNT)
			return false;
	return profile->strings.size == 0 || !profile->strings.bytes[profile->strings.size - 1];
}

int profile_decode(struct buffer_copy *copy, struct profile *ret)
{
	struct profile p = { 0 };
	size_t spans = 0;
	const struct profile_span *span =
		buffer_copy_records(copy, PART_SPAN, sizeof(*span), &spans);

	p.strings.bytes = buffer_copy_records(copy, PART_STRINGS, 1, &p.strings.size);
	p.frames = buffer_copy_records(copy, PART_FRAMES, sizeof(*p.frames), &p.frame_count);
	p.nodes = buffer_copy_records(copy, PART_NODES, sizeof(*p.nodes), &p.node_count);
	p.rows = buffer_copy_records(copy, PART_ROWS, sizeof(*p.rows), &p.row_count);
	if (!span || spans != 1 || !p.frames || !p.nodes || !p.rows || !numbers_fit(&p))
		return -EBADMSG;
	p.span = *span;
	*ret = p;
	return 0;
}
