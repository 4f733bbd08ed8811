#include "ui/text/proposal.h"

#include <stdlib.h>
#include <string.h>

#include "client/proposal.h"

static const enum face faces[] = {
	[TONE_PLAIN] = FACE_TEXT,      [TONE_FAINT] = FACE_MUTED, [TONE_STRONG] = FACE_TITLE,
	[TONE_HUNK] = FACE_ACCENT,     [TONE_ADDED] = FACE_OK,    [TONE_REMOVED] = FACE_ERROR,
	[TONE_WARNING] = FACE_WARNING,
};

static void add_detail(void *out, const char *label, enum tone tone, const char *text)
{
	render_label(out, label);
	rich_add_exact(out, faces[tone], text, strlen(text));
	rich_newline(out);
}

static void add_heading(void *out, const char *text)
{
	render_heading(out, text);
}

static void add_line(void *out, enum tone tone, bool is_prose, const char *text, size_t len)
{
	rich_addf(out, FACE_MUTED, " %s ", symbol("│", "|"));
	rich_hang(out, is_prose);
	rich_add_exact(out, faces[tone], text, len);
	rich_newline(out);
}

void render_proposal(struct rich *out, const json_t *proposal)
{
	proposal_read(proposal, &(struct proposal_reader){add_detail, add_heading, add_line, out});
}

static void add_pull(struct rich *out, const char *label, const json_t *pull)
{
	char *summary = pull_summary(pull);

	add_detail(out, label, TONE_PLAIN, summary);
	free(summary);
}

void render_pull_links(struct rich *out, const json_t *run)
{
	const json_t *made = json_object_get(run, "pull_request"), *pull;
	size_t i;

	if (made) {
		add_pull(out, "Pull request", made);
		render_detail(out, "Fixes", made, "fixes", render_field);
	}
	json_array_foreach (json_object_get(run, "pull_requests"), i, pull)
		add_pull(out, i ? "" : "Fixed by", pull);
}
