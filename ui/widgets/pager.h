/* Shows several texts as one, any of which may grow, be trimmed or be written anew meanwhile. */
#pragma once

#include "ui/widgets/draw.h"

struct place {
	size_t part;
	size_t line; /* an offset that counts the bytes dropped from the part */
	int row;     /* of a wrapped line */
};

/* Zero-initialise it. */
struct pager {
	const struct rich **parts; /* borrowed */
	size_t count;
	struct place top;
	int height, width; /* as last drawn */
	bool at_end;       /* as last drawn */

	bool live;   /* text is expected to grow, so being at the end means following it */
	bool follow; /* stay at the end */
	size_t lines_when_paused;
	bool unwrapped;
	int shift; /* columns scrolled sideways */

	char *needle;
	struct place match;

	/* seen counts the bytes of watched, from its start and without a gap, that were drawn. */
	const struct rich *watched;
	size_t seen;
	const char *below; /* optional, in place of "more below" */

	struct reader *rows; /* where each row of the line last laid out starts */
	size_t rows_cap;
};

void pager_add(struct pager *pager, const struct rich *part);
void pager_remove(struct pager *pager, const struct rich *part);
void pager_free(struct pager *pager);

void pager_draw(struct pager *pager, struct rect area);
/* The rows that everything takes at this width. */
int pager_measure(struct pager *pager, int width);
/* Where the reader is, in a few words; nothing if all is in view. */
void pager_describe(const struct pager *pager, struct rich *out);

void pager_scroll(struct pager *pager, int rows);
void pager_to_start(struct pager *pager);
void pager_to_end(struct pager *pager);
/* To the first row of the watched part that has not been seen. */
void pager_to_unseen(struct pager *pager);
/* Marks needle everywhere and shows its nearest match. False if there is none. */
bool pager_search(struct pager *pager, const char *needle);
/* Shows the next (1) or previous (-1) line with a match, going round at the ends. */
bool pager_search_again(struct pager *pager, int direction);
void pager_plain(const struct pager *pager, struct buf *out);
