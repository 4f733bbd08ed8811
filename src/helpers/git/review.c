#include "helpers/git/review.h"

#include <stdlib.h>

bool review_ask(struct review *review, bool counted, const char *const *arguments)
{
	struct error *err = review->err;

	review->run.most = counted ? review->left + 1 : 0;

	bool ok = git_run(&review->run, arguments, err);

	if (counted && review->run.out.len > review->left)
		return failure(
			err, REASON_TOO_LARGE,
			"The change is too large to show whole: its messages and patches come to "
			"more than %zu bytes. Propose it in parts, or squash its commits.",
			(size_t)review->job->most_bytes);
	if (counted)
		review->left -= review->run.out.len;
	if (!ok && err->reason == REASON_FAILED)
		return failure(
			err, REASON_FAILED,
			"git could not read the change (%s). Check it with git fsck, or propose "
			"a smaller one.",
			err->message);
	return ok;
}

void review_note(struct review *review, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	strlist_add_once(&review->notes, text);
	free(text);
}
