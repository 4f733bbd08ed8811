/* A line of input with readline's editing keys. */
#pragma once

#include "ui/term/keys.h"
#include "ui/widgets/draw.h"

/* Zero-initialise it. With text.secret set, it is wiped and drawn as dots. */
struct editor {
	struct buf text, killed;
	size_t cursor;
	int shift; /* columns scrolled out of view */
};

bool editor_takes(uint32_t code);
/* Returns whether it took the key. A paste is inserted, whatever it holds. */
bool editor_key(struct editor *editor, const struct key *key);
void editor_set(struct editor *editor, const char *text);
/* Replaces the text from start up to the cursor. */
void editor_replace(struct editor *editor, size_t start, const char *text, size_t len);
const char *editor_text(const struct editor *editor);
/* The start of the run of non-blanks that ends at the cursor. */
size_t editor_word_start(const struct editor *editor);
/* The placeholder, which may be NULL, shows while it is empty. */
void editor_draw(struct editor *editor, struct rect line, bool focused, const char *placeholder);
void editor_free(struct editor *editor);
