/* The directories of one VM. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/present/file.h"
#include "ui/views/dialog.h"
#include "ui/views/file_fetch.h"
#include "ui/views/files.h"
#include "ui/views/form.h"
#include "ui/views/views.h"

struct browser {
	struct fetch fetch;
	char *directory;       /* whose entries are on show; NULL before the first */
	char *wanted, *prefix; /* what was asked for last */
	char *to_select;       /* once that has come */
	int64_t total;
	bool sudo;
};

static void render_name(struct rich *out, const json_t *entry, const char *field)
{
	char *name = format_text(format_entry_name, entry, field);

	rich_add_exact(out, field_bool(entry, "is_directory") ? FACE_ACCENT : FACE_TEXT, name,
	               strlen(name));
	free(name);
}

static const struct column columns[] = {
	{"NAME", "name", render_name, .widest = 0},
	{"SIZE", "size", .widest = 12, .format = format_entry_size},
	{"MODE", "mode", render_muted, .widest = 11, .shown_from = 50},
	{"OWNER", "owner", render_muted, .widest = 18, .shown_from = 70},
	{"MODIFIED", "modified_at", render_clock, .widest = 16, .shown_from = 60},
	{0},
};

static const char *vm_of(const struct view *view)
{
	return field_text(view->subject, "vm");
}

static void write_title(struct view *view)
{
	const struct browser *browser = view->state;

	free(view->title);
	view->title = xasprintf("%s:%s%s", vm_of(view),
	                        browser->directory ? browser->directory : browser->wanted,
	                        browser->sudo ? " (sudo)" : "");
}

static void load(struct view *view)
{
	struct browser *browser = view->state;
	json_t *params = file_params(view->console, vm_of(view), browser->wanted, browser->sudo);

	set_text(params, "prefix", browser->prefix);
	set_bool(params, "ask", true);
	fetch_start(&browser->fetch, params, MAX_LISTING_BYTES);
	write_title(view);
}

static void visit(struct view *view, const char *path, const char *prefix, const char *to_select)
{
	struct browser *browser = view->state;

	replace_string(&browser->wanted, path);
	replace_string(&browser->prefix, prefix);
	replace_string(&browser->to_select, to_select);
	load(view);
}

/* The caller frees it. */
static char *path_in(const struct view *view, const char *name)
{
	const struct browser *browser = view->state;
	bool is_in_home = text_equal(name, "~") || text_starts_with(name, "~/");

	if (name[0] == '/' || is_in_home || !browser->directory)
		return xstrdup(name);
	return xasprintf("%s/%s", text_equal(browser->directory, "/") ? "" : browser->directory,
	                 name);
}

/* The caller frees it. */
static char *selected_path(const struct view *view)
{
	const struct browser *browser = view->state;
	struct buf path = {0};

	buf_addf(&path, "%s/", text_equal(browser->directory, "/") ? "" : browser->directory);
	field_bytes(view_subject(view), "name", &path);
	return buf_take(&path);
}

/* The way up, then directories, then the rest. */
static json_t *arrange(const struct listing *listing)
{
	json_t *entries = listing_to_json(listing), *rows = json_array(), *files = json_array();
	json_t *entry;
	size_t i;

	if (!text_equal(listing->directory, "/"))
		json_array_append_new(rows,
		                      json_pack("{ss sb}", "name", "..", "is_directory", true));
	json_array_foreach (entries, i, entry)
		json_array_append(field_bool(entry, "is_directory") ? rows : files, entry);
	json_array_extend(rows, files);
	json_decref(files);
	json_decref(entries);
	return rows;
}

static void show_listing(struct view *view, const struct listing *listing)
{
	struct browser *browser = view->state;
	bool has_moved = !text_equal(browser->directory, listing->directory);

	replace_string(&browser->directory, listing->directory);
	browser->total = listing->total;
	if (has_moved)
		query_clear(view);
	list_set_rows(&view->list, arrange(listing));
	if (has_moved)
		list_move(&view->list, -view->list.cursor);
	if (browser->to_select)
		list_select(&view->list, browser->to_select);
	replace_string(&browser->to_select, NULL);
	write_title(view);
}

static void take_listing(struct view *view, bool succeeded)
{
	struct browser *browser = view->state;
	struct listing listing;

	view->loaded = true;
	if (!succeeded)
		return;
	if (listing_read(&browser->fetch.bytes, &listing))
		show_listing(view, &listing);
	else
		replace_string(&view->problem, "What the VM answered is no listing.");
	listing_clear(&listing);
}

static void open_browser(struct view *view)
{
	struct browser *browser = view->state;
	const char *directory = prompt_directory(view->console, vm_of(view));

	browser->fetch = (struct fetch){.view = view, .method = "list", .done = take_listing};
	browser->wanted = xstrdup(directory ? directory : ".");
}

static void close_browser(struct view *view)
{
	struct browser *browser = view->state;

	fetch_clear(&browser->fetch);
	free(browser->directory);
	free(browser->wanted);
	free(browser->prefix);
	free(browser->to_select);
}

static void hint(struct view *view, struct rich *out)
{
	const struct browser *browser = view->state;

	fetch_hint(&browser->fetch, "files-sudo", out);
	if (rich_width(out))
		return;
	if (browser->total > MAX_LISTED_ENTRIES) {
		rich_addf(out, FACE_WARNING, "Only %d of %lld entries. ", MAX_LISTED_ENTRIES,
		          (long long)browser->total);
		hint_add(out, view->console, "Narrow them with {files-go-to} and a name* .");
	} else if (browser->prefix) {
		rich_addf(out, FACE_MUTED, "Only the names that start with %s. ", browser->prefix);
		hint_add(out, view->console, "{files-reload} shows all.");
	}
}

static const struct view_type browser_view = {
	.contexts = IN_FILES | LIST_CONTEXTS,
	.needs = PERM_EXEC,
	.state_size = sizeof(struct browser),
	.columns = columns,
	.key = "name",
	.when_empty = "{files-go-to} goes to another directory.",
	.open = open_browser,
	.close = close_browser,
	.refresh = load,
	.hint = hint,
};

void browser_open(struct view *vms)
{
	console_open(vms->console, &browser_view, json_pack("{ss}", "vm", view_name(vms)));
}

void browser_go_up(struct view *view)
{
	const struct browser *browser = view->state;
	const char *from = browser->directory ? browser->directory : browser->wanted;
	const char *slash = strrchr(from, '/');
	char *parent = xmemdup(from, slash ? (size_t)(slash - from) : 0);

	visit(view, *parent ? parent : "/", NULL, slash ? slash + 1 : NULL);
	free(parent);
}

void browser_enter(struct view *view)
{
	const struct browser *browser = view->state;
	const json_t *entry = view_subject(view);
	char *path = selected_path(view);

	if (field_is(entry, "name", ".."))
		browser_go_up(view);
	else if (field_bool(entry, "is_directory"))
		visit(view, path, NULL, NULL);
	else
		file_read_open(view->console, vm_of(view), path, browser->sudo,
		               field_is(entry, "type", "file") ? field_int(entry, "size", -1) : -1);
	free(path);
}

static bool go_to_answer(struct view *view, const json_t *subject UNUSED, const char *answer,
                         struct error *err)
{
	if (!*answer)
		return failure(err, REASON_INVALID, "Give a directory.");

	char *path = path_in(view, answer), *last = path + strlen(path) - 1;
	char *slash = strrchr(path, '/');

	if (*last == '*' && slash) {
		*slash = *last = '\0';
		visit(view, *path ? path : "/", slash[1] ? slash + 1 : NULL, NULL);
	} else {
		visit(view, path, NULL, NULL);
	}
	free(path);
	return true;
}

void browser_go_to(struct view *view)
{
	dialog_say(dialog_ask(view->console, "Go to", "", NULL, go_to_answer),
	           "A directory. End with name* for only the entries that start so:");
}

void browser_reload(struct view *view)
{
	const struct browser *browser = view->state;

	visit(view, browser->directory ? browser->directory : browser->wanted, NULL, NULL);
}

void browser_toggle_sudo(struct view *view)
{
	struct browser *browser = view->state;

	browser->sudo = !browser->sudo;
	load(view);
}

bool browser_can_write(struct view *view)
{
	const struct browser *browser = view->state;

	return browser->directory && is_unrestricted(view);
}

bool browser_can_copy_file(struct view *view)
{
	const json_t *entry = view_subject(view);

	return entry && !field_bool(entry, "is_directory") && is_unrestricted(view);
}

void browser_edit(struct view *view)
{
	const struct browser *browser = view->state;
	char *path = selected_path(view);

	file_edit_open(view->console, vm_of(view), path, NULL, browser->sudo, NULL);
	free(path);
}

static void create_named(struct view *form)
{
	struct view *view = form->parent;
	const struct browser *browser = view->state;
	char *path = path_in(view, form_get(form, 0));

	console_close(form);
	file_edit_open(view->console, vm_of(view), path, NULL, browser->sudo, NULL);
	free(path);
}

void browser_create(struct view *view)
{
	static const struct form_field name = {"Name", FIELD_TEXT, NULL, "It opens in your editor.",
	                                       NULL,   NULL};
	static const struct form_type name_form = {&name, 1, create_named};

	form_open(view->console, &name_form, "New file", NULL);
}

void browser_download(struct view *view)
{
	const struct browser *browser = view->state;
	char *path = selected_path(view);

	file_download_ask(view->console, vm_of(view), path, browser->sudo);
	free(path);
}

void browser_upload(struct view *view)
{
	const struct browser *browser = view->state;

	file_upload_ask(view->console, vm_of(view), browser->directory, browser->sudo);
}
