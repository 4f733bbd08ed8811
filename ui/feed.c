#include "ui/feed.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ui/app.h"

enum {
	PAGE = 100,
	WINDOW = 3 * PAGE,
	LOOK_AHEAD = 40,
	LONGEST_KEPT_TEXT = 400,
};

enum fetch {
	FETCH_NOTHING,
	FETCH_NEWEST,
	FETCH_OLDEST,
	FETCH_OLDER,
	FETCH_NEWER,
	FETCH_CHANGED, /* everything from one id up */
};

struct feed {
	struct view *view;
	json_t *filter, *fixed; /* the first includes the second */
	bool folded;
	bool refused; /* the rows are not those of the query */
	char *caveat; /* what the service says that the filter may have missed */
	enum fetch fetching;
	json_t *incoming;
	int64_t fetching_from;
	int64_t changed_from; /* the lowest id whose change has not been fetched, or 0 */
	bool has_older, has_newer;
	int64_t seen_up_to; /* the newest id when the cursor was last at the top */
	/* Rows to move down once a page has come: from the window's edge, or where a jump lands. */
	int owed;
};

static void follow_cursor(struct feed *feed);

static int64_t id_of(const json_t *row)
{
	return field_int(row, "id", 0);
}

static bool is_newer(const json_t *a, const json_t *b)
{
	return id_of(a) > id_of(b);
}

struct feed *feed_new(struct view *view)
{
	struct feed *feed = xmalloc(sizeof(*feed));

	*feed = (struct feed){.view = view,
	                      .filter = json_object(),
	                      .fixed = json_object(),
	                      .incoming = json_array()};
	return feed;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	calls_forget(&feed->view->console->link.calls, feed);
	json_decref(feed->filter);
	json_decref(feed->fixed);
	json_decref(feed->incoming);
	free(feed->caveat);
	free(feed);
}

void feed_restrict(struct feed *feed, const char *name, json_t *value)
{
	json_object_set(feed->fixed, name, value);
}

void feed_fold(struct feed *feed)
{
	feed->folded = true;
}

json_t *feed_params(const struct feed *feed)
{
	return json_copy(feed->filter);
}

json_t *record_slimmed(const json_t *record, const char *kept, size_t longest_text)
{
	struct strlist fields = {0};
	json_t *row = json_object();

	strlist_split(&fields, kept, " ");
	for (size_t i = 0; i < fields.len; i++) {
		json_t *value = json_object_get(record, fields.items[i]);
		const char *text = json_string_value(value);
		size_t len = json_string_length(value);

		if (len > longest_text)
			json_object_set_new(
				row, fields.items[i],
				json_stringn(text, utf8_prefix(text, len, longest_text)));
		else if (value)
			json_object_set(row, fields.items[i], value);
	}
	strlist_free(&fields);
	return row;
}

static json_t *slim_row(const struct feed *feed, json_t *record)
{
	const char *kept = feed->view->type->source->kept;

	if (!kept)
		return json_incref(record);

	json_t *row = record_slimmed(record, kept, LONGEST_KEPT_TEXT);

	if (feed->view->type->source->complete_row)
		feed->view->type->source->complete_row(feed->view->console, row);
	if (feed->folded)
		json_object_set(
			row, "key",
			json_object_get(row, field_given(row, "fleet_summary") ? "fleet" : "id"));
	return row;
}

/* Drops what exceeds the window, from the end that is further from the cursor. */
static void trim(struct feed *feed)
{
	struct list *list = &feed->view->list;

	if (list->count <= WINDOW)
		return;

	json_t *rows = json_array();
	int first = clamp_int(list->cursor - WINDOW / 2, 0, list->count - WINDOW);

	for (int i = first; i < first + WINDOW; i++)
		json_array_append(rows, list_row(list, i));
	feed->has_newer |= first > 0;
	feed->has_older |= first + WINDOW < list->count;
	list_set_rows(list, rows);
}

static bool is_following(const struct feed *feed)
{
	return !feed->view->list.cursor && !feed->has_newer;
}

static void keep_following(struct feed *feed)
{
	feed->view->list.cursor = 0;
	feed->seen_up_to = id_of(list_row(&feed->view->list, 0));
}

static bool is_jumping(const struct feed *feed)
{
	return feed->fetching == FETCH_NEWEST || feed->fetching == FETCH_OLDEST;
}

/* As far as the window reaches. The rest stays owed, unless the history ends there. */
static void move_as_owed(struct feed *feed)
{
	struct list *list = &feed->view->list;
	int wanted = list->cursor + feed->owed;

	list_move(list, feed->owed);
	feed->owed = wanted - list->cursor;
	if (!(feed->owed > 0 ? feed->has_older : feed->has_newer))
		feed->owed = 0;
}

/* The window's rows, with those that came put in their place. */
static json_t *merged_rows(struct feed *feed, bool more)
{
	const struct list *list = &feed->view->list;
	enum fetch fetch = feed->fetching;
	bool ascending = fetch == FETCH_OLDEST || fetch == FETCH_NEWER;
	json_t *rows = fetch == FETCH_OLDER ? json_copy(list->rows) : json_array(), *row;
	size_t index;

	json_array_foreach (feed->incoming, index, row)
		json_array_insert(rows, ascending ? 0 : json_array_size(rows), row);
	if (fetch == FETCH_NEWER || (fetch == FETCH_CHANGED && !more))
		json_array_foreach (list->rows, index, row)
			if (fetch == FETCH_NEWER || id_of(row) < feed->fetching_from)
				json_array_append(rows, row);
	if (ascending)
		feed->has_newer = more;
	else if (fetch != FETCH_CHANGED || more)
		feed->has_older = more;
	if (fetch == FETCH_NEWEST)
		feed->has_newer = false;
	if (fetch == FETCH_OLDEST)
		feed->has_older = false;
	return rows;
}

static void take_page(void *owner, const struct message *message)
{
	struct feed *feed = owner;
	struct view *view = feed->view;
	bool to_top = feed->fetching == FETCH_NEWEST ||
	              (feed->fetching == FETCH_CHANGED && is_following(feed));

	if (message->type == MESSAGE_ITEM)
		json_array_append_new(feed->incoming, slim_row(feed, message->json));
	if (!message_ends_call(message))
		return;
	if (message->type == MESSAGE_REPLY) {
		list_set_rows(&view->list, merged_rows(feed, field_bool(message->json, "more")));
		if (to_top)
			keep_following(feed);
		if (feed->fetching == FETCH_OLDEST)
			list_move(&view->list, WINDOW);
		move_as_owed(feed);
		trim(feed);
	} else {
		feed->owed = 0;
	}
	if (message->type == MESSAGE_REPLY && feed->fetching == FETCH_NEWEST)
		replace_string(&feed->caveat,
		               json_string_value(json_array_get(
				       json_object_get(message->json, "warnings"), 0)));
	if (feed->fetching == FETCH_NEWEST)
		feed->refused = message->type == MESSAGE_FAILURE;
	view_note_failure(view, message);
	view->loaded = true;
	feed->fetching = FETCH_NOTHING;
	json_array_clear(feed->incoming);
	if (message->type == MESSAGE_REPLY)
		follow_cursor(feed);
}

const char *feed_hidden_kinds(const struct feed *feed)
{
	return json_object_size(feed->filter) ? NULL : feed->view->type->source->minor_kinds;
}

static bool is_hidden(const struct feed *feed, const json_t *record)
{
	struct strlist kinds = {0};

	if (!feed_hidden_kinds(feed))
		return false;
	strlist_split(&kinds, feed_hidden_kinds(feed), ",");

	bool hidden = strlist_has(&kinds, field_text_or(record, "kind", ""));

	strlist_free(&kinds);
	return hidden;
}

static void fetch(struct feed *feed, enum fetch what)
{
	const struct list *list = &feed->view->list;
	struct calls *calls = &feed->view->console->link.calls;
	json_t *params = feed_params(feed);

	calls_forget(calls, feed);
	json_array_clear(feed->incoming);
	feed->fetching = what;
	if (is_jumping(feed))
		feed->owed = 0;
	set_int(params, "limit", what == FETCH_CHANGED ? WINDOW : PAGE);
	if (feed->folded)
		set_bool(params, "fold", true);
	if (feed_hidden_kinds(feed))
		set_text(params, "except_kind", feed_hidden_kinds(feed));
	set_bool(params, "oldest_first", what == FETCH_OLDEST || what == FETCH_NEWER);
	if (what == FETCH_OLDER)
		set_int(params, "before", id_of(list_row(list, list->count - 1)));
	if (what == FETCH_NEWER)
		set_int(params, "after", id_of(list_row(list, 0)));
	if (what == FETCH_CHANGED && feed->changed_from > 1)
		set_int(params, "after", feed->changed_from - 1);
	feed->fetching_from = feed->changed_from;
	if (what != FETCH_OLDER && what != FETCH_NEWER)
		feed->changed_from = 0;
	calls_start(calls, feed->view->type->source->method, params, take_page, feed);
}

void feed_reload(struct feed *feed)
{
	struct view *view = feed->view;
	json_t *filter = json_object();
	struct error err;

	if (!filter_parse(editor_text(&view->query), view->type->source->filters, filter, &err)) {
		replace_string(&view->problem, err.message);
		feed->refused = true;
		json_decref(filter);
		return;
	}
	json_object_update(filter, feed->fixed);
	json_decref(feed->filter);
	feed->filter = filter;
	fetch(feed, FETCH_NEWEST);
}

void feed_to_oldest(struct feed *feed)
{
	if (feed->has_older || is_jumping(feed))
		fetch(feed, FETCH_OLDEST);
}

void feed_move(struct feed *feed, int rows)
{
	feed->owed += rows;
	if (is_jumping(feed)) {
		list_move(&feed->view->list, rows);
		feed->owed = feed->fetching == FETCH_NEWEST ? max_int(feed->owed, 0)
		                                            : min_int(feed->owed, 0);
	} else {
		move_as_owed(feed);
	}
	follow_cursor(feed);
}

void feed_cursor_placed(struct feed *feed)
{
	feed->owed = 0;
	follow_cursor(feed);
}

/* Fetches more if the cursor is near an end of the window. */
static void follow_cursor(struct feed *feed)
{
	const struct list *list = &feed->view->list;

	if (is_following(feed))
		keep_following(feed);
	if (feed->fetching)
		return;
	if (feed->has_older && list->count - list->cursor < LOOK_AHEAD)
		fetch(feed, FETCH_OLDER);
	else if (feed->has_newer && list->cursor < LOOK_AHEAD)
		fetch(feed, FETCH_NEWER);
	else if (feed->changed_from && !feed->has_newer)
		fetch(feed, FETCH_CHANGED);
}

static bool shows_fleet(const struct feed *feed, int64_t fleet)
{
	for (int i = 0; fleet && i < feed->view->list.count; i++)
		if (field_int(list_row(&feed->view->list, i), "fleet", 0) == fleet)
			return true;
	return false;
}

void feed_event(struct feed *feed, const json_t *event)
{
	struct list *list = &feed->view->list;
	json_t *record = json_object_get(event, feed->view->type->source->event);
	int64_t id = id_of(record), fleet = feed->folded ? field_int(record, "fleet", 0) : 0;
	bool following = is_following(feed);

	if (!record || (!feed->view->loaded && !feed->fetching))
		return;
	if (is_hidden(feed, record))
		return;
	if (feed->has_older && id < id_of(list_row(list, list->count - 1)) && !feed->fetching &&
	    !shows_fleet(feed, fleet))
		return;
	/* A fleet's row may be at any of its runs, of which this is the first. */
	if (fleet)
		id = fleet;
	if (json_object_size(feed->filter) || feed->fetching || fleet) {
		/* Only the service knows what a filter matches, and how a fleet stands. */
		if (!feed->changed_from || id < feed->changed_from)
			feed->changed_from = id;
	} else if (!feed->has_newer || id <= id_of(list_row(list, 0))) {
		json_t *row = slim_row(feed, record);

		list_put(list, row, is_newer);
		json_decref(row);
		if (following)
			keep_following(feed);
		trim(feed);
	}
	follow_cursor(feed);
}

const char *feed_caveat(const struct feed *feed)
{
	return feed->refused ? NULL : feed->caveat;
}

bool feed_is_filtered(const struct feed *feed)
{
	return json_object_size(feed->filter) && !feed->refused;
}

void feed_describe(const struct feed *feed, struct rich *out)
{
	const struct list *list = &feed->view->list;
	int fresh = 0;

	while (fresh < list->count && id_of(list_row(list, fresh)) > feed->seen_up_to)
		fresh++;
	/* The rows are still those of the last filter that was understood. */
	if (feed->view->problem && feed->view->query.text.len)
		rich_addf(out, FACE_ERROR, "filter not applied %s ", SYMBOL_DOT);
	else if (json_object_size(feed->filter))
		rich_addf(out, FACE_MUTED, "%d%s found %s ", list->count,
		          feed->has_older || feed->has_newer ? "+" : "", SYMBOL_DOT);
	if (is_following(feed))
		rich_adds(out, FACE_MUTED, "live");
	else if (fresh && feed->seen_up_to)
		rich_addf(out, FACE_WARNING, "paused, %d%s new", fresh, feed->has_newer ? "+" : "");
	else
		rich_adds(out, FACE_MUTED, "paused");
}
