/*
 * The shell text that enforces a policy on a VM, and what it prints. Each function appends to a
 * script that podman_begin has begun.
 */
#pragma once

#include "engines/egress_policy.h"

/* What the next three need. secrets has a line for each of the policy's. */
void egress_script_define(struct buf *script, const struct egress_policy *policy,
                          const struct buf *secrets);
/*
 * Connects a running container, unless that was done with this stamp or a later one. attach.sh
 * explains the exit status of each. It gets hosts besides the policy's, and their ports count as
 * HTTPS.
 */
void egress_script_connect(struct buf *script, const char *container, int64_t stamp,
                           const struct strlist *hosts);
void egress_script_disconnect(struct buf *script, const char *container);
/* Disconnects it only if it was connected with an earlier stamp. */
void egress_script_prune(struct buf *script, const char *container, int64_t stamp);

/* Prints egress_direct and egress_proxy, each followed by yes or by what the VM lacks. */
void egress_script_probe(struct buf *script);

void egress_script_denials(struct buf *script, const char *container);
/* For any script: when it exits, it prints mark and the new denials on standard error. */
void egress_script_report_at_exit(struct buf *script, const char *container, const char *mark);
/* From the output of either: objects of host, port, protocol, reason, count and last_at. */
json_t *egress_denials_parse(const char *output, const struct egress_policy *policy,
                             int64_t now_ms);
