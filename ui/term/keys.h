/* Turns the bytes that a terminal sends into keys, whatever TERM claims that it is. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

#define K_CTRL(letter) ((letter)&0x1f)

/* A key is a character, or one of these. */
enum {
	K_TAB = '\t',
	K_ENTER = '\r',
	K_ESCAPE = 0x1b,
	K_BACKSPACE = 0x7f,
	K_UP = 0x110000,
	K_DOWN,
	K_RIGHT,
	K_LEFT,
	K_HOME,
	K_END,
	K_PAGE_UP,
	K_PAGE_DOWN,
	K_DELETE,
	K_BACK_TAB,
	K_F1,
	K_PASTE = K_F1 + 12,
	K_PASTE_TOO_LONG,
	K_CLICK,
	K_WHEEL_UP,
	K_WHEEL_DOWN,
	K_UNKNOWN,
	K_ALT = 0x200000, /* added to another; with an arrow, Ctrl counts as Alt */
};

enum {
	MAX_PASTE_BYTES = 64 * 1024
};

struct key {
	uint32_t code;
	int y, x; /* of the mouse, from 0 */
	/* The bytes that were sent; of a paste, its text with \n for line ends. Until the next key.
	 */
	const char *text;
	size_t len;
};

/* Zero-initialise it. */
struct key_decoder {
	struct buf input, paste;
	bool pasting, paste_too_long;
	const char *backspace; /* what terminfo says that the key sends, or NULL */
};

void key_decoder_feed(struct key_decoder *decoder, const char *data, size_t len);
/* With timed_out, no more bytes are coming: a lone Esc is the key, and half a sequence is dropped.
 */
bool key_decoder_next(struct key_decoder *decoder, bool timed_out, struct key *key);
/* How long to wait for the rest of what has come, or -1 if nothing is waiting. */
int key_decoder_wait_ms(const struct key_decoder *decoder, int escape_delay_ms);
void key_decoder_free(struct key_decoder *decoder);

bool key_is_printable(uint32_t code);

struct key_name {
	char text[24];
};

/* Such as "t", "Enter", "Ctrl-R" or "Alt-1". key_parse reads these in any case, or gives 0. */
struct key_name key_name(uint32_t code);
uint32_t key_parse(const char *name);
