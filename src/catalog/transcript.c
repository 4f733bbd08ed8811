#include "catalog/transcript.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	/* Readers may compare lines pairwise. */
	MAX_LINES = 20000
};

struct transcript transcript_split(const char *text, size_t len)
{
	struct transcript transcript = {.storage = xmemdup(text, len)};
	char *at = transcript.storage;
	size_t count = 0;

	for (size_t i = 0; i < len; i++) {
		count += at[i] == '\n';
		if (!at[i])
			at[i] = ' ';
	}
	transcript.is_cut = count > MAX_LINES;
	transcript.len = transcript.is_cut ? MAX_LINES : count;
	transcript.lines = xcalloc(transcript.len, sizeof(*transcript.lines));
	for (size_t i = 0; i < transcript.len; i++) {
		char *rest = strsep(&at, "\n");

		transcript.lines[i].tag = strsep(&rest, "\t");
		transcript.lines[i].text = rest ? rest : "";
	}
	return transcript;
}

void transcript_free(struct transcript *transcript)
{
	free(transcript->lines);
	free_wiped(transcript->storage);
}

const struct line *transcript_next(const struct transcript *transcript, const struct line *line,
                                   const char *tag)
{
	for (size_t i = line ? (size_t)(line - transcript->lines) + 1 : 0; i < transcript->len; i++)
		if (strcmp(transcript->lines[i].tag, tag) == 0)
			return &transcript->lines[i];
	return NULL;
}

const char *transcript_find(const struct transcript *transcript, const char *tag)
{
	const struct line *line = transcript_next(transcript, NULL, tag);

	return line ? line->text : NULL;
}

void words_split(struct words *words, const char *text)
{
	for (size_t i = 0; i < ARRAY_LEN(words->at); i++) {
		text += strspn(text, " \t");

		size_t len = strcspn(text, " \t");

		words->from[i] = text;
		snprintf(words->at[i], sizeof(words->at[i]), "%.*s",
		         (int)utf8_prefix(text, len, sizeof(words->at[i]) - 1), text);
		text += len;
	}
}

double leading_number(const char *text)
{
	double number = 0, scale = 1;

	if (!text || *text < '0' || *text > '9')
		return -1;
	for (; *text >= '0' && *text <= '9' && number <= 1e15; text++)
		number = number * 10 + (*text - '0');
	if (*text == '.')
		for (text++; *text >= '0' && *text <= '9' && scale < 1e6; text++)
			number += (*text - '0') / (scale *= 10);
	return number <= 1e15 ? number : -1;
}

json_t *word_after(const char *text, const char *marker, const char *ends)
{
	const char *start = strstr(text, marker);

	if (!start)
		return NULL;
	start += strlen(marker);

	char *word = xmemdup(start, strcspn(start, ends));
	json_t *value = json_text(word);

	free(word);
	return value;
}
