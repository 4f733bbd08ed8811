#include "ui/text/style.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"

enum {
	CUBE_START = 16,
	GREYS_START = 232,
	PALETTE_SIZE = 256,
};

int palette_rgb(int index)
{
	static const int basic[] = {0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd,
	                            0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
	                            0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff};
	static const int levels[] = {0, 95, 135, 175, 215, 255};

	if (index < CUBE_START)
		return basic[index];
	if (index >= GREYS_START)
		return (8 + (index - GREYS_START) * 10) * 0x010101;
	index -= CUBE_START;
	return levels[index / 36] << 16 | levels[index / 6 % 6] << 8 | levels[index % 6];
}

int palette_nearest(int rgb, int count)
{
	int best = 0, best_distance = INT_MAX;

	/* The first 16 differ between terminals, so they are the last resort. */
	for (int index = count > CUBE_START ? CUBE_START : 0; index < count; index++) {
		int distance = 0, other = palette_rgb(index);

		for (int shift = 0; shift < 24; shift += 8) {
			int gap = (rgb >> shift & 0xff) - (other >> shift & 0xff);

			distance += gap * gap;
		}
		if (distance < best_distance) {
			best = index;
			best_distance = distance;
		}
	}
	return best;
}

/* Takes the next parameter, of which a missing one is 0. */
static int next_parameter(const char **at)
{
	char *end;
	long value = strtol(*at, &end, 10);

	*at = *end ? end + 1 : end;
	return value > 255 ? 255 : (int)value;
}

/* What follows 38 or 48: "5;index" or "2;r;g;b", which may be written "2::r:g:b". */
static int extended_colour(const char **at)
{
	int kind = next_parameter(at), rgb = 0;

	if (kind == 5)
		return next_parameter(at) + 1;
	if (kind != 2)
		return 0;
	*at += **at == ':';
	for (int i = 0; i < 3; i++)
		rgb = rgb << 8 | next_parameter(at);
	return palette_nearest(rgb, PALETTE_SIZE) + 1;
}

static void apply_attribute(struct look *look, int code)
{
	static const struct {
		int on, off;
		enum attribute attribute;
	} codes[] = {
		{1, 22, ATTRIBUTE_BOLD},      {2, 22, ATTRIBUTE_DIM},     {3, 23, ATTRIBUTE_ITALIC},
		{4, 24, ATTRIBUTE_UNDERLINE}, {7, 27, ATTRIBUTE_REVERSE},
	};

	for (size_t i = 0; i < ARRAY_LEN(codes); i++) {
		if (code == codes[i].on)
			look->attributes |= codes[i].attribute;
		if (code == codes[i].off)
			look->attributes &= ~(unsigned)codes[i].attribute;
	}
}

void look_apply_sgr(struct look *look, const char *parameters)
{
	const char *start = parameters;

	do {
		int code = next_parameter(&parameters), tens = code / 10, unit = code % 10;
		int *colour = tens == 3 || tens == 9 ? &look->foreground : &look->background;

		if (!code)
			*look = (struct look){0};
		else if (code == 39 || code == 49)
			*colour = 0;
		else if (code == 38 || code == 48)
			*colour = extended_colour(&parameters);
		else if (tens == 3 || tens == 4)
			*colour = unit + 1;
		else if ((tens == 9 || tens == 10) && unit < 8)
			*colour = unit + 9;
		else if (code == 58) /* the colour of an underline */
			extended_colour(&parameters);
		else
			apply_attribute(look, code);
	} while (*parameters);
	if (parameters > start && parameters[-1] == ';')
		*look = (struct look){0};
}

/* 0 to 255. */
static int brightness(int colour)
{
	int rgb = palette_rgb(colour - 1);

	return ((rgb >> 16) * 30 + (rgb >> 8 & 0xff) * 59 + (rgb & 0xff) * 11) / 100;
}

struct look look_made_legible(struct look look)
{
	if (look.background) {
		int behind = brightness(look.background);

		if (!look.foreground || abs(brightness(look.foreground) - behind) < 60)
			look.foreground = behind > 110 ? 1 : 16;
	} else if (look.foreground) {
		/* The terminal's background is unknown, so near black and near white may be it. */
		int rgb = palette_rgb(look.foreground - 1);

		if (!(rgb & 0xc0c0c0) || (rgb & 0xc0c0c0) == 0xc0c0c0)
			look.foreground = 0;
	}
	return look;
}
