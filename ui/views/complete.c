/* Completes targets, programs and earlier arguments from what the console knows already. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ui/views/views.h"
#include "ui/widgets/recall.h"

static const char common_programs[] =
	"cat curl date df dig dmesg docker du find free getent grep head hostname id ip iostat "
	"journalctl kubectl last ls lsblk lsof mount netstat nslookup ping ps ss stat systemctl "
	"tail top traceroute uname uptime vmstat wc who";

static void add_targets(const struct list *vms, struct strlist *words)
{
	size_t index;
	json_t *vm;

	strlist_add(words, "all");
	json_array_foreach (vms->rows, index, vm) {
		strlist_add(words, field_text_or(vm, "name", ""));
		field_list(vm, "tags", words);
	}
}

static void add_earlier_words(const struct strlist *commands, bool programs, struct strlist *words)
{
	for (size_t i = 0; i < commands->len; i++) {
		struct strlist parts = {0};

		strlist_split(&parts, commands->items[i], " \t\n");

		size_t program = parts.len && parts.items[0][0] == '@';

		for (size_t at = program; at < parts.len; at++)
			if ((at == program) == programs)
				strlist_add(words, parts.items[at]);
		strlist_free(&parts);
	}
}

bool complete_expects_program(const char *text, size_t start)
{
	while (start && text[start - 1] == ' ')
		start--;
	return !start || strchr("|;&(\n", text[start - 1]) ||
	       (text[0] == '@' && start == strcspn(text, " "));
}

bool complete_command(struct console *console, struct editor *line, const struct strlist *earlier)
{
	const struct list *vms = &console->panes[PANE_VMS]->list;
	const char *text = editor_text(line);
	size_t start = editor_word_start(line);
	struct strlist words = {0}, matches = {0};

	if (!start && line->cursor && text[0] == '@') {
		for (start = line->cursor; !strchr("@,", text[start - 1]);)
			start--;
		add_targets(vms, &words);
		for (void *box = json_object_iter(console->known_boxes); box;
		     box = json_object_iter_next(console->known_boxes, box))
			strlist_add(&words, json_object_iter_key(box));
	} else if (complete_expects_program(text, start)) {
		strlist_split(&words, common_programs, " ");
		field_list(json_object_get(list_selected(vms), "facts"), "tools", &words);
		add_earlier_words(earlier, true, &words);
	} else {
		add_earlier_words(earlier, false, &words);
	}
	complete_word(line, start, &words, &matches);
	if (matches.len != 1) {
		char *all = strlist_join(&matches, "  ");

		console_say(console, FACE_MUTED, "%s",
		            clip(*all ? all : "Nothing to complete this with.", 300));
		free(all);
	}

	bool found = matches.len;

	strlist_free(&words);
	strlist_free(&matches);
	return found;
}
