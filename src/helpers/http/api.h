/* A forge's API, for one repository. */
#pragma once

#include "base/json.h"
#include "helpers/common/conceal.h"
#include "helpers/http/https.h"
#include "protocol/forge_pull.h"

struct api {
	struct https *https;
	enum forge_kind kind;
	char *name, *repository;
	const char *url;
	struct buf token;
	bool minted;

	/* Of the latest call. */
	long status; /* 0 if no answer came */
	json_t *reply;
};

struct api_call {
	const char *method;
	const char *doing;  /* completes "The forge would not ..." */
	const char *bearer; /* in place of the usual token */
	json_t *body;       /* optional; api_send takes it over */
};

/* True for a status of 2xx. */
bool api_send(struct api *api, const struct api_call *call, struct error *err,
              const char *url_format, ...) PRINTF_LIKE(4, 5);
/* For a reply that lacks what the API promises. Returns false. */
bool api_misfit(const struct api *api, struct error *err);
