/* How many sessions one caller may hold, so that some are always left for the others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Who wants a session. A caller is a person at their own login, or one chat of an agent. */
struct share_claim {
	bool shared; /* the service is */
	bool agent;
	bool break_glass;
	bool is_long; /* a read that may hold its session for minutes, with nobody's approval */
	size_t agents_connected; /* under the caller's login, or for the caller */
};

/* The sessions in use, by how their holders relate to that caller. */
struct share_counts {
	size_t all;
	size_t caller;
	size_t account;
	size_t person;      /* the caller's person, and the agents that act for them */
	size_t break_glass; /* the account's break-glass runs */
	size_t long_reads, own_long_reads; /* everyone's, and the caller's */
};

bool share_allows(const struct share_claim *claim, const struct share_counts *held, size_t limit);
/* Counts one more session of the caller's. */
void share_add_own(const struct share_claim *claim, struct share_counts *held);
