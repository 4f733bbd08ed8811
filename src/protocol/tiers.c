#include "protocol/tiers.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

static const struct tier tiers[] = {
	{"XS", 250, 512, 5},        {"S", 500, 1024, 10},   {"M", 1000, 2048, 20},
	{"L", 2000, 4096, 40},      {"XL", 4000, 8192, 80}, {"2XL", 8000, 16384, 160},
	{"3XL", 16000, 32768, 320},
};

const struct tier *tier_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(tiers); i++)
		if (strcasecmp(tiers[i].name, name) == 0)
			return &tiers[i];
	return NULL;
}

bool tier_check(const char *name, struct error *err)
{
	if (tier_named(name))
		return true;
	return failure(err, REASON_INVALID,
	               "There is no tier %s. Choose XS, S, M, L, XL, 2XL or 3XL.", clip(name, 40));
}
