/* Before a line wakes an approver: do the programs that we don't know exist on its targets? */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ui/views/prompt_state.h"

static const char *program_in_hand(const struct entry *entry)
{
	return entry->programs.items[entry->found_programs];
}

void entry_start_lookup(struct entry *entry)
{
	if (entry->found_programs == entry->programs.len) {
		entry->stage = entry->had_form ? STAGE_SEND : STAGE_REASON;
		return;
	}

	const char *program = program_in_hand(entry);
	json_t *params = json_object();

	set_bytes(params, "program", program, strlen(program));
	set_bool(params, "sudo", entry->escalates);
	prompt_add_place(entry->view, params);
	entry_read(entry, "lookup", params);
}

/* A VM that can't be asked may have it. */
static bool is_missing_everywhere(const json_t *results)
{
	const json_t *run;
	size_t i, missing = 0;

	json_array_foreach (results, i, run) {
		if (field_is(run, "status", "succeeded"))
			return false;
		missing += field_int(run, "exit_code", 0) > 0;
	}
	return missing > 0;
}

bool entry_finish_lookup(struct entry *entry)
{
	struct view *view = entry->view;
	struct prompt *prompt = view->state;

	if (!is_missing_everywhere(entry->results)) {
		entry->found_programs++;
		return true;
	}

	char *problem = xasprintf("%s: not found, so nobody was asked.", program_in_hand(entry));
	struct buf label = {0};

	entry_add_label(entry, &label);
	prompt_add_job(prompt, job_note(view, label.data, entry->command, problem));
	rich_free(&view->console->message);
	hint_add(&view->console->message, view->console,
	         "{recall-older} brings the line back. If it is right, {run-with} then sends it.");
	replace_string(&prompt->doubted, entry->command);
	replace_string(&entry->command, "");
	buf_free(&label);
	free(problem);
	return false;
}
