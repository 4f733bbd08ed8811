/* What the parser's files share. */
#pragma once

#include "shell/syntax.h"

enum {
	END = -1
};

struct heredoc {
	struct redirect *redirect;
	bool strip_tabs;
	struct heredoc *next;
};

struct parser {
	struct arena *arena;
	struct script *script;
	const char *text;
	size_t pos, end;
	unsigned depth;
	unsigned *retries;        /* left for reading (( again as two parentheses */
	const struct span *whole; /* in `...`, whose text is a copy: where that stands */
	bool in_substitution, in_heredoc;
	bool unsure_quoting; /* in ${...}, arithmetic or a here-document */
	struct heredoc *pending, *last_pending;
};

enum word_mode {
	WORD_PLAIN,
	WORD_ASSIGNMENT, /* name=(...) is allowed */
	WORD_PATTERN,    /* in [[ ]]: @(a|b) is allowed */
	WORD_REGEX,
};

/* scan.c. All of these read through a backslash and newline, as the shell does. */
int scan_peek(struct parser *p);
int scan_peek_second(struct parser *p);
bool scan_accept(struct parser *p, const char *text);
bool scan_looking_at(struct parser *p, const char *text);
bool scan_at_keyword(struct parser *p, const char *keyword);
/* Takes the keyword and the blanks after it. */
bool scan_keyword(struct parser *p, const char *keyword);
bool scan_at_word(struct parser *p);
bool scan_is_separator(int c);
/* Skips blanks and a comment. */
void scan_blanks(struct parser *p);
/* Also skips newlines, and reads the here-documents that they start. */
void scan_lines(struct parser *p);
struct span scan_span(const struct parser *p, size_t start);
bool scan_failed(const struct parser *p);
/* Records the first error, at start, and ends the input. */
void scan_fail(struct parser *p, size_t start, const char *what);
/* The same for an error that more text could mend. */
void scan_fail_at_end(struct parser *p, size_t start, const char *what);
void scan_unexpected(struct parser *p);
void scan_bashism(struct parser *p, size_t start);
void scan_ambiguity(struct parser *p, size_t start);
/* Counts one level of nesting, which the caller gives back, or fails at the limit. */
bool scan_descend(struct parser *p);

/* word.c */
struct word *parse_word(struct parser *p, enum word_mode mode) NEVER_NULL;
struct word *parse_heredoc_text(struct parser *p, bool expands);
/* Reads "((...))", or nothing and gives NULL if the parentheses close separately. */
struct word *parse_arithmetic(struct parser *p);

/* redirect.c */
struct redirect *parse_redirect(struct parser *p);
void parse_pending_heredocs(struct parser *p);

/* test.c: reads what follows "[[". */
struct word *parse_test(struct parser *p);

/* parse.c */
struct node *parse_list(struct parser *p);
struct node *parse_to_end(struct parser *p);
