/* Writing one file, on a VM or in a sandbox. */
#pragma once

#include "kinds/file/file.h"

extern const struct run_kind put_kind;

/* From the parameters of box.upload. With a size, the content follows while it runs. */
struct order *put_order_for_box(const struct config *config, const json_t *params,
                                struct error *err);

/* For the row of another put. The script is for one that has set $path. */
void put_judge(struct order *order, enum dialect dialect, const struct judge_site *site,
               struct judgement *judgement);
void put_add_script(struct buf *script, const struct gate_question *question);
void put_explain_exit(const struct job *job, int exit_code, struct error *why);
/* Gives the run its diff. It digests later, and at most MOST_PRINTED_OF_FILE bytes. */
void put_digest(struct job *job, const struct buf *printed);
