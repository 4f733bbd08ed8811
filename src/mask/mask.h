/* Replaces secrets in text with a marker, also when they are split between reads. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "protocol/marker.h"

/* The built-in patterns, and whatever is added before the rules are first used. */
struct mask_rules;

struct mask_rules *mask_rules_new(void);
/* Rules for one run: all those of the site, and the secrets that are added to the result. */
struct mask_rules *mask_rules_extend(struct mask_rules *site);
/* A site's POSIX extended regular expression. */
bool mask_rules_add_pattern(struct mask_rules *rules, const char *pattern, struct error *err);
/* Whether a person might have chosen it. Masking such a secret tells who typed it that it is one.
 */
bool secret_is_guessable(const char *secret, size_t len);
/* A stored key or token. Its text is not kept. Under 4 bytes, it is ignored. */
void mask_rules_add_secret(struct mask_rules *rules, const char *secret, size_t len);
/* The same, but one that is guessable is not masked as a part of a longer word. */
void mask_rules_add_password(struct mask_rules *rules, const char *password, size_t len);
/* Counted references, safe across threads; mask_rules_new gives the first. */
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
