/* Requests that manage the credentials for forges and clouds. */
#pragma once

#include "service/service.h"

#define CREDENTIAL_PARAMS \
	"name:s! kind:s! secret:y! replace:b granted:l forge:s app_id:s key_id:s client_id:s " \
	"tenant:s subscription:s organization:s project:s region:s host:s"

void handle_credential_list(struct call *call);
void handle_credential_add(struct call *call);
void handle_credential_grant(struct call *call);
void handle_credential_revoke(struct call *call);
void handle_credential_delete(struct call *call);
