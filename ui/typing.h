/*
 * Keys are meant for what the user saw when they began to type. When something else takes the keys
 * by itself, the rest of that typing is dropped, so that it neither runs actions nor answers a
 * question. No view has to ask for this.
 */
#pragma once

#include "ui/view.h"

enum {
	/* After this long without a key, a person has looked at the screen. */
	TYPING_DROP_MS = 1000
};

/* What the next key would reach. The view may be gone, and is only compared. */
struct key_target {
	const struct view *view;
	const struct view *pane;
	uint64_t contexts;
	bool takes_text;
};

/* Zero-initialise it. */
struct typing {
	struct key_target target;
	bool target_unseen; /* it has changed by itself since the last frame */
	int64_t typed_at;   /* 0 unless the last key was text */
	bool submitted;     /* the last key was Enter, so an answer is expected */
	int64_t drop_until;
	bool explained;
	/* What is left of "yes" or "no", after its first letter has answered. */
	const char *rest_of_answer;
	int64_t answered_at;
};

/* Call it with each key, before any view sees it. */
bool typing_admits(struct console *console, const struct key *key);
/* Call it after a key, and after a frame: the user knows where the keys go. */
void typing_note_target(struct console *console);
/* Call it after anything else that may have changed the views. */
void typing_check_target(struct console *console);
