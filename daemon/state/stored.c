#include "daemon/state/stored.h"

#include "daemon/formats/json/builder.h"

#include <errno.h>
#include <string.h>

#define FRAME_ROOM 256 /* For what surrounds the lists, in bytes and in values. */

struct record_writer {
	FILE *stream;
	struct json_builder record;
	bool has_record;
	const char *separator;
	long bytes_left;
	long values_left;
	int count;
	bool failed;
};

static void put_text(struct record_writer *out, const char *before, const char *text,
		     const char *after)
{
	if (!text || fprintf(out->stream, "%s%s%s", before, text, after) < 0)
		out->failed = true;
}

static void finish_record(struct record_writer *out)
{
	if (!TAKE(out->has_record, false))
		return;

	cJSON *record = json_finish(&out->record);
	CLEANUP(freep) char *text = cJSON_PrintUnformatted(record);

	cJSON_Delete(record);
	if (text) {
		out->bytes_left -= (long)strlen(text) + 2;
		out->values_left -= (long)document_count_values(text) + 1;
	}
	if (out->bytes_left < 0 || out->values_left < 0)
		return;
	put_text(out, TAKE(out->separator, ",\n"), text, "");
	out->count++;
}

struct json_builder *record_next(struct record_writer *out)
{
	finish_record(out);
	out->record = json_start();
	out->has_record = true;
	return &out->record;
}

void record_fail(struct record_writer *out)
{
	out->failed = true;
}

int stored_render(const struct stored_file *file, const struct memory *memory, uint64_t since_ns,
		  char **ret)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	struct record_writer out = { .stream = open_memstream(&text, &size),
				     .bytes_left = ((long)file->mib_max << 20) - FRAME_ROOM,
				     .values_left = (long)file->values_max - FRAME_ROOM };

	if (!out.stream)
		return -ENOMEM;
	out.failed = fprintf(out.stream, "{\"format_version\":%d", file->version) < 0;
	for (size_t i = 0; i < STORED_LISTS_MAX && file->lists[i].key; i++) {
		put_text(&out, ",\n\"", file->lists[i].key, "\":[");
		out.separator = "\n";
		file->lists[i].write(memory, since_ns, &out);
		finish_record(&out);
		put_text(&out, "", "]", "");
	}
	put_text(&out, "", "}", "\n");
	if (fclose(out.stream) != 0 || out.failed || !text)
		return -ENOMEM;
	*ret = MOVE(text);
	return out.count;
}

int stored_merge(const struct stored_file *file, const struct memory *memory, const cJSON *root)
{
	int unread = 0;

	for (size_t i = 0; i < STORED_LISTS_MAX && file->lists[i].key; i++) {
		const cJSON *record, *list = cJSON_GetObjectItem(root, file->lists[i].key);

		if (!cJSON_IsArray(list)) {
			unread += list != NULL;
			continue;
		}
		cJSON_ArrayForEach(record, list) {
			int r = file->lists[i].merge(memory, record);
			if (r == -ENOMEM)
				return r;
			unread += r < 0;
		}
	}
	return unread;
}
