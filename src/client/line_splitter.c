#include "client/line_splitter.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

struct line_source {
	int64_t run_id;
	char *vm;
	struct buf partial[STREAM_COUNT];
};

static struct line_source *find(const struct line_splitter *splitter, int64_t run_id)
{
	for (size_t i = 0; i < splitter->count; i++)
		if (splitter->sources[i].run_id == run_id)
			return &splitter->sources[i];
	return NULL;
}

bool line_splitter_has(const struct line_splitter *splitter, int64_t run_id)
{
	return find(splitter, run_id) != NULL;
}

void line_splitter_add(struct line_splitter *splitter, const json_t *run)
{
	const char *vm = field_text_or(run, "vm", "");
	int64_t run_id = field_int(run, "id", 0);

	if (find(splitter, run_id))
		return;
	splitter->sources =
		xreallocarray(splitter->sources, splitter->count + 1, sizeof(*splitter->sources));
	splitter->sources[splitter->count++] =
		(struct line_source){.run_id = run_id, .vm = xstrdup(vm)};
	if (strlen(vm) > splitter->widest_name)
		splitter->widest_name = strlen(vm);
}

static void pass_on(const struct line_splitter *splitter, const struct line_source *source,
                    enum stream stream, const char *text, size_t len)
{
	struct live_line line = {source->run_id, source->vm, stream, text, len};

	splitter->take(splitter->context, &line);
}

static void end_line(const struct line_splitter *splitter, struct line_source *source,
                     enum stream stream)
{
	struct buf *partial = &source->partial[stream];
	size_t len = partial->len;

	if (len && partial->data[len - 1] == '\r')
		len--;
	pass_on(splitter, source, stream, buf_str(partial), len);
	buf_truncate(partial, 0);
}

static void break_if_long(const struct line_splitter *splitter, struct line_source *source,
                          enum stream stream)
{
	struct buf *partial = &source->partial[stream];

	while (partial->len > splitter->longest) {
		size_t len = utf8_prefix(partial->data, partial->len, splitter->longest);

		if (!len)
			len = splitter->longest;
		pass_on(splitter, source, stream, partial->data, len);
		buf_drop_front(partial, len);
	}
}

void line_splitter_feed(struct line_splitter *splitter, int64_t run_id, enum stream stream,
                        const char *data, size_t len)
{
	struct line_source *source = find(splitter, run_id);

	while (source && len) {
		const char *end = memchr(data, '\n', len);
		size_t part = end ? (size_t)(end - data) : len;

		buf_add(&source->partial[stream], data, part);
		break_if_long(splitter, source, stream);
		if (!end)
			return;
		end_line(splitter, source, stream);
		data += part + 1;
		len -= part + 1;
	}
}

void line_splitter_end(struct line_splitter *splitter, int64_t run_id)
{
	struct line_source *source = find(splitter, run_id);

	for (enum stream stream = 0; source && stream < STREAM_COUNT; stream++) {
		if (source->partial[stream].len)
			end_line(splitter, source, stream);
		buf_free(&source->partial[stream]);
	}
}

void line_splitter_finish(struct line_splitter *splitter)
{
	for (size_t i = 0; i < splitter->count; i++)
		line_splitter_end(splitter, splitter->sources[i].run_id);
	line_splitter_clear(splitter);
}

void line_splitter_clear(struct line_splitter *splitter)
{
	for (size_t i = 0; i < splitter->count; i++) {
		free(splitter->sources[i].vm);
		for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
			buf_free(&splitter->sources[i].partial[stream]);
	}
	free(splitter->sources);
	splitter->sources = NULL;
	splitter->count = 0;
}
