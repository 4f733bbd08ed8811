/*
 * Standard output and standard error. Whatever is formatted here is escaped, so text from a VM or
 * a user can be passed as it is.
 */
#pragma once

#include <signal.h>

#include "base/json.h"
#include "base/stream.h"
#include "client/present/format.h"

void output_init(void);
bool output_is_terminal(enum stream stream);

/* SIZE_MAX if the stream is not a terminal. */
size_t output_columns(enum stream stream);

/* Byte for byte. Standard output is buffered until something needs it out. */
void output_write(enum stream stream, const char *data, size_t len);
void output_flush(void);
/* The errno of the first write to standard output that failed, or 0. */
int output_error(void);
/* False, with err filled, after such a failure. */
bool output_check(struct error *err);
/* Says that the terminal's cursor is at the start of a line, whatever was last written. */
void output_note_line_start(void);
void output_reset_style(enum stream stream);
/* A write that is stuck gives up once a signal handler has set *flag. */
void output_give_up_on(const volatile sig_atomic_t *flag);

/* Appends text as it may be shown on stream; flags are those of text_escape. */
void output_escape(struct buf *escaped, enum stream stream, const char *text, size_t len,
                   unsigned flags);
/* The columns that escaped text takes up, and its longest prefix that fits in some. */
size_t text_columns(const char *text, size_t len);
size_t text_fitting(const char *text, size_t len, size_t columns);

/* Adds no newline, and lets newlines and tabs through. */
void print(enum stream stream, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
void print_json(const json_t *object);
/* Breaks between words to fit width, indenting what follows; the cursor is at column indent. */
void print_wrapped(enum stream stream, enum tone tone, const char *text, size_t indent,
                   size_t width);

/* Each prints a line, wrapped on a terminal: say on standard output, the rest on standard error. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
void notice(const char *format, ...) PRINTF_LIKE(1, 2);
void warning(const char *format, ...) PRINTF_LIKE(1, 2);
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* As say and notice, for each line of words, which are those of format_sentence. */
void say_about(const json_t *object, const char *words);
void notice_about(const json_t *object, const char *words);
/* A line of standard output whose first words stand out. */
void say_labelled(enum tone tone, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

/* A line on a terminal's standard error that the next one, or any other output, replaces. */
void progress(const char *format, ...) PRINTF_LIKE(1, 2);
/* Whether it is time for another; quick work shows none. */
bool progress_is_due(void);
void progress_clear(void);
