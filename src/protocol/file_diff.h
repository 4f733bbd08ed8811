/* What the judge makes of a file and the content that is to replace it. */
#pragma once

#include "protocol/message.h"

enum {
	MAX_DIFF_BYTES = 128 * 1024
};

/* In the request, whose data is the old content and then the new. A new file has none. */
#define JUDGE_OLD_BYTES "old_bytes"

struct file_diff {
	struct buf text; /* masked UTF-8: lines that start with #, and then a unified diff */
	bool is_binary;  /* so there is no text */
	bool is_whole;   /* it shows each new line exactly */
};

/* The fields of the reply, whose data is the text. */
json_t *file_diff_write(const struct file_diff *diff);
/* diff starts zeroed. False, with nothing to free, unless the reply is a possible answer. */
bool file_diff_read(const struct message *reply, struct file_diff *diff);
