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

struct letters {
	char text[sizeof("es")];
};

/* What may follow the first letter of "yes" or "no", which has answered already. */
struct long_answer {
	const char *rest; /* NULL if there was no such answer */
	struct letters held;
	int64_t ends_at;
	bool was_shown;
};

/* Zero-initialise it. */
struct typing {
	struct key_target target;
	bool target_unseen; /* it has changed by itself since the last frame */
	int64_t typed_at;   /* 0 unless the last key was text */
	bool submitted;     /* the last key sent something, so an answer is expected */
	int64_t drop_until;
	const char *notice; /* why keys were dropped, until one is taken again */
	struct long_answer answer;
};

/*
 * Call it first with each key, and with NULL at typing_release_at. Returns whether the key may be
 * the rest of "yes" or "no". Earlier letters that turned out not to be are released, and come
 * first.
 */
bool typing_holds(struct typing *typing, const struct key *key, struct letters *released);
/* 0 if no letter is held. */
int64_t typing_release_at(const struct typing *typing);
/* Call it with each key that is not held, before any view sees it. */
bool typing_admits(struct console *console, const struct key *key);
/* After a key has been handled, and after a frame, the user knows where the keys go. */
void typing_note_key(struct console *console);
void typing_note_frame(struct console *console);
/* Call it after anything else that may have changed the views. */
void typing_check_target(struct console *console);
