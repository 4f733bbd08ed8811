/*
 * Carries out permits, each connection in a sandboxvm-ssh process. ssh_run blocks, so it is for
 * worker threads; any number may run at once.
 */
#pragma once

#include "base/stream.h"
#include "core/policy/permit.h"
#include "core/ssh/feed.h"
#include "protocol/credential.h"
#include "protocol/ssh_job.h"

/* Warm connections, each tied to the ids and revisions of the VMs on its route. */
struct ssh_pool;

struct ssh_pool *ssh_pool_new(void);
/* After every ssh_run has returned. */
void ssh_pool_free(struct ssh_pool *pool);
/* These never wait for the network. A connection in use is closed when its run ends. */
void ssh_pool_set_idle_seconds(struct ssh_pool *pool, int seconds);
/* As target or jump host. If it refused a login lately, it will be tried again. */
void ssh_pool_close_vm(struct ssh_pool *pool, int64_t vm_id);
void ssh_pool_close_all(struct ssh_pool *pool);
size_t ssh_pool_idle_count(struct ssh_pool *pool);

struct ssh_job {
	const struct permit *permit;
	/* One for each VM on the route. ssh_run wipes them as soon as it can. */
	struct credential *credentials;
	struct feed *feed; /* if the permit is for a stream */
	int cancel_fd;     /* becomes, and stays, readable when the job should stop */
	const struct output_plan *plan;
	/* May block to slow the command down, but not past a cancel or deadline (steady clock). */
	void (*output)(void *context, enum output_form form, enum stream stream, const char *data,
	               size_t len, int64_t deadline_ms);
	void (*checked)(void *context);        /* for a plan that checks first */
	void (*record_is_full)(void *context); /* for a terminal */
	void *context;
};

/* summary starts zeroed, and the caller clears it. */
void ssh_run(struct ssh_pool *pool, const struct ssh_job *job, struct ssh_result *result,
             struct output_summary *summary);
