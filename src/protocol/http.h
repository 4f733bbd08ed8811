/*
 * What the service asks of sandboxvm-http. A process gets HTTP_PREPARE and then one job, and each
 * request has one answer. The service cancels by shutting down its side of the socket.
 */
#pragma once

#include "protocol/forge_pull.h"
#include "protocol/message.h"

enum {
	MOST_HTTP_ANSWER_BYTES = 4 * 1024 * 1024,
	MOST_SIGN_IN_BYTES = 64 * 1024,
	/* Minting or revoking a token goes on for this long after a cancel or the deadline. */
	TOKEN_GRACE_MS = 10 * 1000,
};

/* Each names what it takes, and then what its answer has. */
enum http_type {
	HTTP_PREPARE = MESSAGE_FIRST_OWN, /* server, and its certificates as data */

	HTTP_VERSION,               /* text: libcurl's */
	HTTP_CHECK_APP_KEY,         /* the key as data */
	HTTP_CHECK_SERVICE_ACCOUNT, /* likewise */
	HTTP_WEBHOOK,               /* the body as data */
	HTTP_ENTRA,                 /* azure, and the client secret as data; data: the sign-in */
	HTTP_AZURE,                 /* azure; data: the findings, also after a failure */
	HTTP_FORGE,                 /* forge, and the credential as data; text: a minted token */

	/* After HTTP_AZURE, whenever the answer is HTTP_NEEDS_SIGN_IN. */
	HTTP_SIGN_IN, /* as data, what Entra or the scope's program said; or azure.refusal */

	/* After HTTP_FORGE, any number of these. A last answer follows the shutdown. */
	HTTP_DEFAULT_BRANCH, /* text */
	HTTP_BRANCH_TIP,     /* pull.head; text: a commit, or "" */
	HTTP_PULL_FIND,      /* pull; pull */
	HTTP_PULL_GET,
	HTTP_PULL_OPEN,
	HTTP_PULL_UPDATE,

	HTTP_ANSWER,
	HTTP_NEEDS_SIGN_IN,
};

/* It borrows all that it points to. */
struct http_job {
	enum http_type type;
	int64_t deadline_ms; /* on the steady clock */
	const char *data;
	size_t len;

	struct {
		const char *url;   /* NULL if the job needs no network */
		const char *proxy; /* NULL: the environment's; "": none */
		bool has_own_certificates;
	} server;
	struct {
		const char *api_url, *plan;
		const char *scope, *tenant, *client_id, *subscription, *resource_group;
		int64_t seconds;
		const char *refusal; /* why there is no sign-in */
		int64_t reason;
	} azure;
	struct {
		const char *name, *repository, *app_id;
		int64_t kind, access;
		bool has_credential;
		bool only_revokes; /* the credential is a token that another process minted */
	} forge;
	struct {
		const char *head, *base, *mark, *title, *body;
		int64_t number, draft;
	} pull;
};

/* It borrows all that it points to. */
struct http_answer {
	bool needs_sign_in;
	struct error error; /* REASON_NONE after a success */
	const char *text;
	struct forge_pull pull;
	const char *data;
	size_t len;
};

/* The caller releases the fields of the message. */
struct message http_job_message(const struct http_job *job);
struct http_job http_job_read(const struct message *message);
struct message http_answer_message(const struct http_answer *answer);
/* False unless message is a sound answer to that job. */
bool http_answer_read(const struct http_job *job, const struct message *message,
                      struct http_answer *answer);

/* Any other reason would pass for a verdict of the gate or the store. */
bool is_helper_reason(int64_t reason);
/* A token goes into a header, so it may hold only what RFC 6750 allows. */
bool is_bearer_token(const char *text);
