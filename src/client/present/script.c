#include "client/present/script.h"

#include <stdlib.h>

#include "client/present/format.h"

/* What is said in place of the text. */
static const struct {
	const char *state, *words;
} absences[] = {
	{"reading", "It is still being read."},
	{"binary", "It is a binary of {size} byte{size:s}."},
	{"too_long", "There is no room to show its {size} bytes. Read it on the VM."},
	{"missing", "It is missing, or in a directory that the account can't enter. If the line "
                    "makes it or reaches it with sudo, what it holds is not checked."},
	{"unreadable", "The account can't read it, so what it holds is neither shown nor checked."},
	{"special", "It is not a regular file, so what it holds is neither shown nor checked."},
	{"unknown", "Its place is computed when the line runs, or is not on this VM, so it is "
                    "neither shown nor checked."},
	{"unread", "It could not be read, and the line won't run until it has been. {message}"},
	{"withheld",
         "It is not shown to you, since a site rule or your role keeps you from reading it."},
};

static void add_note(struct buf *note, const json_t *script)
{
	for (size_t i = 0; i < ARRAY_LEN(absences); i++)
		if (field_is(script, "state", absences[i].state))
			format_sentence(note, absences[i].words, script);
	if (field_given(script, "masked"))
		format_sentence(note,
		                "It is shown with {masked} secret{masked:s} masked, since your "
		                "role can't read "
		                "files there. A mask could hide code: if in doubt, ask an approver "
		                "who can.",
		                script);
	if (field_given(script, "sha256") && !field_given(script, "text"))
		format_sentence(note, " Its SHA-256 is {sha256}.", script);
	if (field_given(script, "size") && !field_bool(script, "checkable"))
		buf_addf(note, "%sThe VM has no sha256sum, so a late change would go unnoticed.",
		         note->len ? " " : "");
}

/* An earlier script with the same text, or NULL. A mask could hide a difference. */
static const json_t *find_twin(const json_t *scripts, const json_t *script)
{
	const json_t *other;
	size_t i;

	if (!field_given(script, "text") || field_given(script, "masked"))
		return NULL;
	json_array_foreach (scripts, i, other)
		if (json_equal(json_object_get(other, "text"), json_object_get(script, "text")))
			return other == script ? NULL : other;
	return NULL;
}

static void present(const json_t *script, const json_t *twin, bool names_targets,
                    struct sheet *sheet)
{
	struct buf title = {0}, note = {0};
	struct exact_text text;

	format_sentence(&title, names_targets ? "Script {path} on {targets}" : "Script {path}",
	                script);
	add_note(&note, script);
	if (twin)
		buf_addf(&note, "%sIt has the same text as %s above.", note.len ? " " : "",
		         field_text_or(twin, "path", ""));
	else if (field_given(script, "text"))
		buf_addf(&note,
		         "%sFiles that it sources, imports or runs are not shown or checked.",
		         note.len ? " " : "");
	exact_text_read(&text, script, "text", NULL);
	text.is_lines = true;
	sheet->file(sheet, title.data, field_given(script, "text") && !twin ? &text : NULL,
	            note.data);
	exact_text_free(&text);
	buf_free(&title);
	buf_free(&note);
}

void scripts_present(const json_t *approval, struct sheet *sheet)
{
	bool names_targets = json_array_size(json_object_get(approval, "targets")) > 1;
	const json_t *scripts = json_object_get(approval, "scripts"), *script;
	size_t i;

	json_array_foreach (scripts, i, script)
		present(script, find_twin(scripts, script), names_targets, sheet);
}

bool scripts_are_being_read(const json_t *approval)
{
	const json_t *script;
	size_t i;

	json_array_foreach (json_object_get(approval, "scripts"), i, script)
		if (field_is(script, "state", "reading"))
			return true;
	return field_bool(approval, "diff_pending");
}
