/* A VM's files: the browser, a file in the pager, and a file in the person's editor. */
#pragma once

#include "ui/app.h"

/* browser.c */
void browser_open(struct view *vms);
void browser_enter(struct view *view);
void browser_go_up(struct view *view);
void browser_go_to(struct view *view);
void browser_reload(struct view *view);
void browser_toggle_sudo(struct view *view);
void browser_edit(struct view *view);
void browser_create(struct view *view);
void browser_download(struct view *view);
void browser_upload(struct view *view);
bool browser_can_copy_file(struct view *view);
bool browser_can_write(struct view *view);

/* file_reader.c */
/* size is -1 if it is not known. */
void file_read_open(struct console *console, const char *vm, const char *path, bool sudo,
                    int64_t size);
void file_read_toggle_sudo(struct view *view);
void file_read_edit(struct view *view);

/* file_editor.c */
/*
 * Opens the file in the person's editor. cwd, where a relative path starts, may be NULL, and so may
 * typed, the line that asked for it.
 */
void file_edit_open(struct console *console, const char *vm, const char *path, const char *cwd,
                    bool sudo, const char *typed);
void file_edit_again(struct view *view);
void file_edit_send(struct view *view);
void file_edit_toggle_sudo(struct view *view);
void file_edit_discard(struct view *view);
void file_edit_comment(struct view *view);
bool file_edit_is_held(struct view *view);
bool file_edit_is_idle(struct view *view);
bool file_edit_has_changes(struct view *view);

/* file_transfer.c. The command line does these, on the console's terminal. */
void file_download_ask(struct console *console, const char *vm, const char *path, bool sudo);
void file_upload_ask(struct console *console, const char *vm, const char *directory, bool sudo);
