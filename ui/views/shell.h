/* Shells and their recordings, each on the whole screen. */
#pragma once

#include "ui/app.h"

/* shell.c */
/* Takes over params: name, and any of write, command, why and seconds. */
void shell_open(struct console *console, json_t *params);
/* Shows the shell of this kind that is open there, and returns whether there is one. */
bool shell_resume(struct console *console, const char *target, bool write);
/* Such as "web1 · read-only", for a run. */
void render_shell_mode(struct rich *out, const json_t *run);
/* Before the command of a run or request, if that would not show that it is a shell's. */
void render_shell_tag(struct rich *out, const json_t *record);
void shell_show_menu(struct view *view);
void shell_type(struct view *view);
void shell_send_escape(struct view *view);
void shell_show_next(struct view *view);
void shell_end(struct view *view);
void shell_show_request(struct view *view);
void shell_withdraw(struct view *view);
void shell_return(struct view *view);
bool shell_has_others(struct view *view);
bool shell_can_return(struct view *view);

/* shell_offer.c */
void vm_open_shell(struct view *view);
void vm_open_write_shell(struct view *view);
bool vm_can_have_shell(struct view *view);

enum line_taken {
	LINE_NOT_TAKEN,
	LINE_TAKEN,
	LINE_TO_MEND, /* the user has been told why */
};

/* Says what will become of such a line, and returns whether it is one. */
bool shell_foresee_line(struct rich *out, const char *line);
/* Takes a line of the prompt that asks for a shell, or needs one. */
enum line_taken shell_take_line(struct console *console, const char *targets, const char *line);
void offer_accept(struct view *view);
void offer_read_only(struct view *view);
void offer_write(struct view *view);
bool offer_has_read_only(struct view *view);
bool offer_has_write(struct view *view);

/* replay.c */
void replay_open(struct view *view);
void replay_list_open_shells(struct view *view);
void replay_pause(struct view *view);
void replay_back(struct view *view);
void replay_forward(struct view *view);
void replay_to_start(struct view *view);
void replay_to_end(struct view *view);
void replay_faster(struct view *view);
void replay_slower(struct view *view);
void replay_end_shell(struct view *view);
bool replay_is_possible(struct view *view);
bool replay_is_live(struct view *view);
bool replay_can_be_ended(struct view *view);
