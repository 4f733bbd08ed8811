/* The ticket that the console's runs are recorded under. */
#include "protocol/ticket.h"

#include <stdlib.h>

#include "ui/views/form.h"
#include "ui/views/views.h"

static bool check(UNUSED struct view *form, const char *text, struct error *err)
{
	return ticket_check(text, err);
}

static void take_ticket(struct view *form)
{
	struct console *console = form->console;
	const char *ticket = form_get(form, 0);

	replace_string(&console->ticket, *ticket ? ticket : NULL);
	/* For the commands that borrow the terminal. */
	setenv("SANDBOXVM_TICKET", ticket, 1);
	if (*ticket)
		console_say(console, FACE_OK, "What you start from now on belongs to %s.", ticket);
	else
		console_say(console, FACE_OK, "What you start from now on has no ticket.");
	console_close(form);
}

void ticket_open(struct view *view)
{
	static const struct form_field fields[] = {
		{"Ticket", FIELD_TEXT, NULL,
	         "Such as INC-204, or blank for none. Approvers see it, and History finds its runs "
	         "with ticket:INC-204.",
	         check, NULL},
	};
	static const struct form_type type = {fields, ARRAY_LEN(fields), take_ticket};
	struct view *form = form_open(view->console, &type, "Ticket", NULL);

	if (view->console->ticket)
		form_set(form, 0, view->console->ticket);
}
