#include "core/scheduler/sameness.h"

#include <string.h>

#include "base/encode.h"
#include "base/io.h"
#include "base/json.h"

void sameness_key(struct sameness *sameness, struct buf *key)
{
	if (!sameness->has_key)
		random_bytes(sameness->key, sizeof(sameness->key));
	sameness->has_key = true;
	buf_add(key, sameness->key, sizeof(sameness->key));
}

void sameness_assign(struct sameness *sameness, const struct output_summary *summary,
                     struct run *run)
{
	struct buf tags = SECRET_BUF;

	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		const struct stream_summary *printed = &summary->streams[stream];

		/* A run that never started has no tag, and printed as little as any other. */
		if (printed->bytes)
			hex_encode(&tags, buf_str(&printed->tag), printed->tag.len);
		buf_addc(&tags, ' ');
	}
	if (!sameness->groups) {
		sameness->groups = json_object();
		sameness->first_run = run->id;
	}
	run->output_set = sameness->first_run;
	run->output_group = field_int(sameness->groups, tags.data, run->id);
	set_int(sameness->groups, tags.data, run->output_group);
	buf_free(&tags);
}

void sameness_clear(struct sameness *sameness)
{
	json_decref(sameness->groups);
	explicit_bzero(sameness, sizeof(*sameness));
}
