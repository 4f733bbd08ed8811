/* This process's terminal, or its standard streams, at the near end of a shell. */
#pragma once

#include "client/shell_link.h"

struct local_terminal {
	struct shell_link link;
	struct error error; /* has a reason once the shell should be stopped */
	enum stream out;
	bool is_terminal; /* standard input is one */
	bool greets;      /* it says what kind of shell has opened */
	uint16_t rows, columns;

	json_t *run; /* as it was last heard of */
	struct buf output;
	bool is_started, is_finished, keys_ended;
	bool on_other_screen;
	int64_t busy_ms; /* when something last came or went */
	enum {
		AT_LINE_START,
		AFTER_TILDE,
		WITHIN_LINE
	} typing;
};

/* The shell's output goes to out. */
void local_terminal_open(struct local_terminal *terminal, enum stream out);
void local_terminal_close(struct local_terminal *terminal);

/* cli/watch.c calls the rest. This one is for each message of the call. */
void local_terminal_take(struct local_terminal *terminal, const struct message *message);
/* Moves keys and output for most_ms, or until the service has news or a signal comes. */
void local_terminal_serve(struct local_terminal *terminal, int most_ms);
/* Shows the last output, and gives the terminal back as it was. */
void local_terminal_finish(struct local_terminal *terminal);
