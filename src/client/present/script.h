/* The scripts that a request's line runs. */
#pragma once

#include "client/present/sheet.h"

void scripts_present(const json_t *approval, struct sheet *sheet);
/* Whether some target has yet to say what one holds. */
/* Or the file that it would replace. */
bool scripts_are_being_read(const json_t *approval);
