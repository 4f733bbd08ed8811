/* Questions. Each is about a subject that was fixed when it was asked, not about a list's row. */
#pragma once

#include "ui/app.h"

/* parent is the view that asked. After a failure the question stays, with the error under it. */
typedef bool dialog_answered(struct view *parent, const json_t *subject, const char *answer,
                             struct error *err);

/* These take over subject, and return the dialog for dialog_say. */
struct view *dialog_confirm(struct console *console, const char *title, json_t *subject,
                            dialog_answered *answered);
struct view *dialog_ask(struct console *console, const char *title, const char *suggestion,
                        json_t *subject, dialog_answered *answered);
/* On yes, closes first, so that then may open views and close parent. */
struct view *dialog_confirm_then(struct console *console, const char *title, json_t *subject,
                                 void (*then)(struct view *parent, const json_t *subject));
/* On yes, makes the call as console_request does. Takes over params. */
struct view *dialog_confirm_request(struct console *console, const char *title, const char *method,
                                    json_t *params, const char *done);
/* Adds a paragraph. */
#define dialog_say(dialog, ...) rich_paragraph(&(dialog)->text, FACE_TEXT, __VA_ARGS__)

/* Whether a key that decides something can be trusted. If not, it tells the user why. */
bool decision_is_deliberate(struct view *view);
