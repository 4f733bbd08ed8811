/* Turns the text of one rule into a struct rule. */
#pragma once

#include "judge/classify/rules.h"
#include "shell/arena.h"

/* Gives the text of the shared piece called name ("$kube"), or NULL. */
typedef const char *piece_finder(const char *name);

/* text ends at a newline. */
struct rule *rule_compile(struct arena *arena, const char *text, piece_finder *find_piece,
                          struct error *err);
