/* What an operation printed: lines of a tag, a tab and text. None of it is trusted. */
#pragma once

#include "base/json.h"

struct line {
	const char *tag;
	const char *text; /* all that follows the tag */
};

struct transcript {
	struct line *lines;
	size_t len;
	bool is_cut; /* there were too many lines */
	char *storage;
};

/* A last line without its newline was cut off, and is left out. */
struct transcript transcript_split(const char *text, size_t len);
void transcript_free(struct transcript *transcript);

/* The next line with this tag after line, or the first for NULL. */
const struct line *transcript_next(const struct transcript *transcript, const struct line *line,
                                   const char *tag);
/* The text of the first line with this tag, or NULL. */
const char *transcript_find(const struct transcript *transcript, const char *tag);

#define EACH_LINE(each, transcript, tag) \
	for (const struct line *(each) = NULL; ((each) = transcript_next(transcript, each, tag));)

/* The first words of a text, split at blanks. Those that it lacks are "". */
struct words {
	char at[12][256];
	const char *from[12]; /* the text from each word on */
};

void words_split(struct words *words, const char *text);
/* A number from 0 up to 10^15 at the start of text, or -1. text may be NULL. */
double leading_number(const char *text);
/* What follows marker in text, up to any of ends; NULL if there is none. */
json_t *word_after(const char *text, const char *marker, const char *ends);
