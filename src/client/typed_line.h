/* What a prompt must know of a line before it sends it. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

enum line_state {
	LINE_WHOLE,
	LINE_UNFINISHED, /* it goes on after a newline */
	LINE_WRONG,
};

/* For LINE_WRONG, *problem gets words that quote the place, if problem is given. Free them. */
enum line_state line_check(const char *line, char **problem);

/* A cd that a line starts with. */
struct line_cd {
	size_t len;  /* of the cd with its words */
	size_t rest; /* where what follows it and its && or ; starts, which may be the line's end */
	/* As directory_resolve takes it, or "-". NULL if only the VM's shell can tell. */
	char *path;
};

/* If it returns true, the caller frees cd->path. */
bool line_starts_with_cd(const char *line, struct line_cd *cd);

/* What a line does that a shell would keep for the next, and that ends with its run. */
enum line_loss {
	LINE_LOSES_NOTHING,
	LINE_LOSES_CD,      /* anywhere but in a subshell */
	LINE_LOSES_SETTING, /* its last command only sets a variable or the like */
};

enum line_loss line_find_loss(const char *line);
/* Adds the programs that the line can't do without, and that no built-in rule knows. */
void line_list_unknown_programs(const char *line, struct strlist *programs, bool *escalates);

/* The word that ends a text, which may stop within quotes. */
struct last_word {
	size_t start;
	struct buf text; /* without its quoting */
	bool is_literal; /* nothing in it is expanded, but for a ~ at its start */
};

/* The caller frees word->text. */
void line_read_last_word(const char *text, size_t len, struct last_word *word);
/* Appends part of a word so that the shell reads it as it is, and more can be typed after it. */
void line_add_quoted(struct buf *out, const char *text, size_t len);
