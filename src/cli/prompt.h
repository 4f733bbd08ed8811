/* Questions for the person at the terminal, and secrets from them or from standard input. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Whether standard input is a terminal on which a question would be seen. */
bool prompt_is_possible(void);
/* Ignores what was typed ahead. The answer is trimmed; false if input ended instead. */
bool prompt_line(const char *question, struct buf *answer);
/* No, unless the answer is y or yes. */
bool prompt_confirm(const char *question);
/*
 * Appends a secret: typed without echo on a terminal, and otherwise the next line of standard
 * input. what is for the prompt and for messages: "Password for web1".
 */
bool prompt_secret(const char *what, struct buf *secret, struct error *err);
