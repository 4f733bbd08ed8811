/* Plays a shell's recording on the terminal at standard output, which it leaves as it found it. */
#pragma once

#include "cli/cli.h"

struct playing {
	double speed;
	bool keeps_idle;
	bool is_live; /* the shell is open, and is shown from its present screen on */
};

/* Sets *end to the service's reply, unless the person quits first. The caller releases it. */
bool player_play(struct cli *cli, const json_t *run, struct playing playing, json_t **end);
