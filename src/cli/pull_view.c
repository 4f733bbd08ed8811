#include "cli/pull_view.h"

#include <stdlib.h>

#include "client/proposal.h"

static const enum style styles[] = {
	[TONE_PLAIN] = STYLE_PLAIN,     [TONE_FAINT] = STYLE_FAINT, [TONE_STRONG] = STYLE_BOLD,
	[TONE_HUNK] = STYLE_FAINT,      [TONE_ADDED] = STYLE_GOOD,  [TONE_REMOVED] = STYLE_BAD,
	[TONE_WARNING] = STYLE_WARNING,
};

static void show_detail(void *stream, const char *label, enum tone tone, const char *text)
{
	view_detail(*(enum stream *)stream, label, styles[tone], text);
}

static void show_heading(void *stream, const char *text)
{
	print(*(enum stream *)stream, STYLE_PLAIN, "\n");
	print(*(enum stream *)stream, STYLE_BOLD, "%s\n", text);
}

static void show_line(void *argument, enum tone tone, bool is_prose UNUSED, const char *text,
                      size_t len)
{
	enum stream stream = *(enum stream *)argument;
	struct buf escaped = {0};

	output_escape(&escaped, stream, text, len, 0);
	print(stream, STYLE_FAINT, "  | ");
	print(stream, styles[tone], "%s", buf_str(&escaped));
	print(stream, STYLE_PLAIN, "\n");
	buf_free(&escaped);
}

void proposal_view(enum stream stream, const json_t *proposal)
{
	const json_t *warning;
	size_t i;

	print(stream, STYLE_PLAIN, "\n");
	proposal_read(proposal,
	              &(struct proposal_reader){show_detail, show_heading, show_line, &stream});
	/* A long diff has scrolled the top away by now. */
	print(stream, STYLE_PLAIN, "\n");
	print(stream, STYLE_PLAIN, "This goes to %s/%s, on the branch %s.\n",
	      field_text_or(proposal, "forge_url", ""), field_text_or(proposal, "repository", ""),
	      field_text_or(proposal, "branch", ""));
	json_array_foreach (json_object_get(proposal, "warnings"), i, warning)
		if (json_is_string(warning) && field_given(proposal, "diff"))
			view_detail(stream, i ? "" : "WARNING", STYLE_WARNING,
			            json_string_value(warning));
}

static void show_pull(enum stream stream, const char *label, const json_t *pull)
{
	char *summary = pull_summary(pull);

	view_detail(stream, label, STYLE_PLAIN, summary);
	free(summary);
}

void pull_links_view(enum stream stream, const json_t *run)
{
	static const struct field fixes[] = {{"Fixes", .key = "fixes"}, {0}};
	const json_t *made = json_object_get(run, "pull_request"), *pull;
	size_t i;

	if (made) {
		show_pull(stream, "Pull request", made);
		view_details(stream, fixes, made);
	}
	json_array_foreach (json_object_get(run, "pull_requests"), i, pull)
		show_pull(stream, i ? "" : "Fixed by", pull);
}
