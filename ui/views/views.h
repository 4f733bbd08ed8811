/* The views, and the actions of theirs that the table in actions.c names. */
#pragma once

#include "ui/app.h"

enum {
	LIST_CONTEXTS = IN_LIST | IN_SCROLL | IN_GLOBAL,
	TEXT_CONTEXTS = IN_TEXT | IN_SCROLL | IN_GLOBAL,
};

/* common.c */
void go_up(struct view *view);
void go_down(struct view *view);
void go_page_up(struct view *view);
void go_page_down(struct view *view);
void go_half_up(struct view *view);
void go_half_down(struct view *view);
void go_first(struct view *view);
void go_last(struct view *view);
void go_left(struct view *view);
void go_right(struct view *view);
void go_back(struct view *view);
void go_away(struct view *view);
void go_to_next_pane(struct view *view);
void go_to_previous_pane(struct view *view);
void go_to_vms(struct view *view);
void go_to_approvals(struct view *view);
void go_to_prompt(struct view *view);
void go_to_history(struct view *view);
void query_start(struct view *view);
void query_keep(struct view *view);
void query_clear(struct view *view);
void search_next(struct view *view);
void search_previous(struct view *view);
void toggle_mark(struct view *view);
void toggle_wrap(struct view *view);
void toggle_zoom(struct view *view);
void toggle_mouse(struct view *view);
void accept_view(struct view *view);
void reject_view(struct view *view);
void redraw_screen(struct view *view);
void suspend_console(struct view *view);
void quit_console(struct view *view);
bool has_subject(struct view *view);
bool has_search(struct view *view);
bool can_go_back(struct view *view);
bool is_on_top_level(struct view *view);
bool is_unrestricted(struct view *view);
bool is_unwrapped(struct view *view);
bool can_unwrap(struct view *view);

/* files.c */
void text_copy(struct view *view);
void text_save(struct view *view);
void feed_export(struct view *view);
/* Expands a leading ~. The caller frees the result. */
char *path_expand(const char *typed);

/* help.c */
void help_open(struct view *view);
void palette_open(struct view *view);
void themes_open(struct view *view);

/* vms.c, vm_form.c, host_key.c */
extern const struct view_type vms_view;
/* The chosen sandboxes, the marked VMs or the selected one, between commas. The caller frees it. */
char *vms_targets(const struct console *console);
/* With its frame, to show names, states and guards whole. */
int vms_width_wanted(const struct view *vms);
void vms_put(struct view *vms, json_t *vm);
void vm_use(struct view *view);
void vm_show(struct view *view);
void vm_select_next(struct view *view);
void vm_select_previous(struct view *view);
void vm_mark_all(struct view *view);
void vm_show_runs(struct view *view);
void vm_disable(struct view *view);
void vm_enable(struct view *view);
void vm_unpin(struct view *view);
void vm_delete(struct view *view);
void vm_add(struct view *view);
void vm_edit(struct view *view);
void vm_test(struct view *view);
bool vm_is_enabled(struct view *view);
bool vm_can_be_tested(struct view *view);
bool vm_is_disabled(struct view *view);
bool vm_is_pinned(struct view *view);
bool vm_is_usable(struct view *view);

/* prompt.c, complete.c */
extern const struct view_type prompt_view;
/* Puts a command in the prompt for these targets, to be edited or run. */
void prompt_offer(struct console *console, const char *vm, const char *command);
/* If the selection no longer gives these targets, writes them before what is typed. */
void prompt_keep_targets(struct console *console, const char *targets);
/* A line of news among the output. */
void prompt_note(struct console *console, const char *words);
/* Adds the line of a shell or an edit. It stays at least until the caller clears is_kept. */
struct job *prompt_add_line(struct console *console, const char *target, const char *command);
void prompt_start_typing(struct view *view);
void prompt_stop_typing(struct view *view);
void prompt_run(struct view *view);
void prompt_run_with(struct view *view);
void prompt_complete(struct view *view);
void prompt_older(struct view *view);
void prompt_newer(struct view *view);
void prompt_search(struct view *view);
void prompt_interrupt(struct view *view);
void prompt_clear_output(struct view *view);
bool prompt_is_empty(struct view *view);
bool prompt_has_text(struct view *view);
bool prompt_is_busy(struct view *view);
bool prompt_would_be_held(struct view *view);
bool prompt_would_be_guarded(struct view *view);
bool prompt_lacks_reason(struct view *view);
void prompt_give_reason(struct view *view);
/* Runs the typed line. Takes over params. */
void prompt_run_line(struct view *view, json_t *params);
/* prompt_forms.c */
void prompt_open_options(struct console *console, const char *title);
void prompt_open_reason(struct console *console, const json_t *request);
/* prompt_cd.c */
/* Where the prompt is on this VM or sandbox, or NULL for the home. */
const char *prompt_directory(const struct console *console, const char *target);
/* Where a run or a fleet ran, as the prompt would show it, or NULL for the home. Free it. */
char *prompt_place_of_row(const struct console *console, const json_t *row);
/* Types a run's or a fleet's command again, for the same targets and directories. */
void prompt_offer_again(struct console *console, const json_t *row);
/* ticket.c */
void ticket_open(struct view *view);
/* complete.c */
/* Whether a program's name belongs at start: first, after the targets, or after an operator. */
bool complete_expects_program(const char *text, size_t start);
/* Returns whether any word matched. */
bool complete_command(struct console *console, struct editor *line, const struct strlist *earlier);

/* queue.c, request.c */
extern const struct view_type queue_view, request_view;
/* How many requests are open, and the first that this user can act on, if any. */
int queue_waiting(const struct console *console);
json_t *queue_next(const struct console *console);
void queue_open_next(struct view *view);
void queue_show_all(struct view *view);
bool queue_has_next(struct view *view);
void request_open(struct console *console, const char *id);
void request_approve(struct view *view);
void request_approve_for(struct view *view);
bool request_can_be_repeated(struct view *view);
void request_deny(struct view *view);
void request_add_note(struct view *view);
void request_withdraw(struct view *view);
void request_retry(struct view *view);
bool request_can_be_decided(struct view *view);
bool request_can_be_reviewed(struct view *view);
bool request_can_be_withdrawn(struct view *view);
bool request_can_be_retried(struct view *view);
bool request_is_asking(struct view *view);

/* preview.c */
bool request_can_be_previewed(struct view *view);
void request_preview(struct view *request);
/* False if the run has no preview's report. */
bool render_preview_of_run(struct rich *out, const json_t *run);

/* history.c, run.c */
extern const struct view_type history_view;
extern const struct column run_columns[];
extern const struct feed_source run_feed;
void history_show(struct console *console, const char *filter);
void run_open(struct view *view);
void run_again(struct view *view);
void run_diff(struct view *view);
void run_cancel(struct view *view);
void run_redact(struct view *view);
bool runs_are_chosen(struct view *view);
void runs_redact(struct view *history);
void run_show_request(struct view *view);
/* There is a subject, and it doesn't stand for a fleet's runs. */
bool subject_is_single(struct view *view);
bool run_is_command(struct view *view);
/* As it was sent, apart from any masked secret. */
bool run_has_its_command(const json_t *run);
bool run_is_unfinished(struct view *view);
bool run_has_request(struct view *view);

/* chats.c */
void chats_open(struct view *view);
void chat_open(struct view *view);
void chat_stop(struct view *view);
void chat_resume(struct view *view);
bool chat_is_known(struct view *view);
bool chat_is_going(struct view *view);
bool chat_is_stopped(struct view *view);

/* audit.c, settings.c, roles.c */
void audit_open(struct view *view);
void audit_verify(struct view *view);
void settings_open(struct view *view);
void setting_reset(struct view *view);
void tools_switch_off(struct view *view);
void tools_switch_on(struct view *view);
bool setting_is_changeable(struct view *view);
bool setting_is_stored(struct view *view);
bool tools_are_on(struct view *view);
bool tools_are_off(struct view *view);
void roles_open(struct view *view);
void role_grant(struct view *view);
void role_revoke(struct view *view);

/* form.c */
void form_next(struct view *view);
void form_previous(struct view *view);
void form_submit(struct view *view);
