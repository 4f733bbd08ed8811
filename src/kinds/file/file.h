/* Reading or writing one file, on a VM or in a sandbox. */
#pragma once

#include "core/config/config.h"
#include "core/policy/run_kind.h"
#include "kinds/file/scripts.h"

#define FILE_ORDER_FIELDS(X) \
	X(TEXT, path) \
	X(BOOL, sudo) \
	X(BOOL, has_margins)    /* of a read: see permit_terms */ \
	X(TEXT, expected)       /* of a put, optional: see put_checks */ \
	X(SIZE, streamed_bytes) /* of a put whose content follows while it runs */ \
	X(INT, rule_on_reading) /* of a put that was judged: an enum site_action */ \
	X(BOOL, is_download)    /* a read whose record has its hash */ \
	X(BOOL, may_wait)       /* of a list: it becomes a request if it needs approval */

struct file_order {
	FILE_ORDER_FIELDS(ORDER_MEMBER)
};

extern const struct order_layout file_order_layout;
extern const struct run_kind read_kind;

/* As order_parse, but unless a time limit is given it has the longest that anything may. */
struct order *file_transfer_order(const struct config *config, const struct run_kind *kind,
                                  const json_t *params, struct error *err);

/* For the rows of other reads and puts. This fills in the path and the text, but no script. */
bool file_parse(struct order *order, const json_t *params, struct file_range *range,
                struct error *err);
/* Appends the start of the order's text, as in read --sudo /etc/hosts. */
void file_add_title(struct buf *text, const struct order *order);
/* Site rules see the program with the path, so that a rule about a file covers every route. */
void file_judge_as(struct order *order, const char *program, const char *path, bool sudo,
                   const struct judge_site *site, struct judgement *judgement);
void file_judge_reading(struct order *order, const char *path, const struct judge_site *site,
                        struct judgement *judgement);
void file_judge_writing(struct order *order, const char *path, bool sudo,
                        const struct judge_site *site, struct judgement *judgement);
void file_judge_read(struct order *order, enum dialect dialect, const struct judge_site *site,
                     struct judgement *judgement);
void file_note_rule_on_reading(struct order *order, const struct judgement *of_reading);
void file_complete_terms(const struct gate_question *question, struct permit_terms *terms);
void file_complete_read(const struct gate_question *question, struct permit_terms *terms);
void file_explain_exit(const struct job *job, int exit_code, struct error *why);
