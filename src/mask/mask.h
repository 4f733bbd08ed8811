/* Replaces secrets in text with a marker, also when they are split between reads. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "protocol/marker.h"
#include "protocol/mask_spec.h"

/* The built-in patterns, and what a spec adds to them. */
struct mask_rules;

/* The built-in patterns alone. */
struct mask_rules *mask_rules_new(void);
/* For a run's spec, site is the rules that it adds to. Otherwise it is NULL. */
struct mask_rules *mask_rules_from_spec(const struct mask_spec *spec, struct mask_rules *site);
/* Checks a site's POSIX extended regular expression. */
bool mask_pattern_check(const char *pattern, struct error *err);
/* Counted references, safe across threads; the caller of the above has the first. */
struct mask_rules *mask_rules_hold(struct mask_rules *rules);
void mask_rules_release(struct mask_rules *rules);

/* One stream. It holds a reference to the rules. */
struct masker;

struct masker *masker_new(struct mask_rules *rules);
/* Before the first feed: the text is this command line's standard output, or this file's lines. */
void masker_expect_output(struct masker *masker, const char *command);
void masker_expect_file(struct masker *masker, const char *path);
/* The text is source code if that is what a file of this name holds. */
void masker_expect_code(struct masker *masker, const char *name);
/* Text around what is fed, which is judged with it but not passed on. */
void masker_add_before(struct masker *masker, const char *data, size_t len);
void masker_add_after(struct masker *masker, const char *data, size_t len);
/* Appends to out all but an ending that might yet turn out to be part of a secret. */
void masker_feed(struct masker *masker, const char *data, size_t len, struct buf *out);
/* Faster, for text that nobody will see: it notes only what bears on the text that follows. */
void masker_skim(struct masker *masker, const char *data, size_t len);
void masker_finish(struct masker *masker, struct buf *out);
unsigned masker_count(const struct masker *masker);
void masker_free(struct masker *masker);

/* Masks a whole text into out, and returns how many secrets it held. */
unsigned mask_text(struct mask_rules *rules, const char *text, size_t len, struct buf *out);
/* The same for a command line, where a secret ends at shell syntax so as not to hide the rest. */
unsigned mask_command(struct mask_rules *rules, const char *text, size_t len, struct buf *out);

/* For a terminal. What a command line is known to print, in a form that only the next one reads. */
unsigned mask_source_of(const char *command);
/* Whether the text is redis-cli's prompt, after which no shell's syntax holds. */
bool mask_is_redis_prompt(const char *text, size_t len);
/* Each fills marks, which has a byte for each of the text's, with 1 for a secret and 0 otherwise.
 */
void mask_find_on_screen(struct mask_rules *rules, unsigned source, const char *text, size_t len,
                         char *marks);
void mask_find_in_command(struct mask_rules *rules, const char *text, size_t len, char *marks);
