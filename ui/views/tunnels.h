/* Asking for a tunnel, and the list of this console's. */
#pragma once

#include "ui/app.h"

void tunnel_ask(struct view *view);
bool vm_can_forward(struct view *view);
void tunnels_open(struct view *view);
void tunnel_close(struct view *view);
bool tunnel_is_going(struct view *view);
void tunnel_show_request(struct view *view);
bool tunnel_has_request(struct view *view);

/* Puts what has happened to them in the message line. */
void tunnels_tell_news(struct console *console);
/* For the header: the one that closes first, and how many others there are. */
void tunnels_summarise(struct console *console, struct rich *out);
