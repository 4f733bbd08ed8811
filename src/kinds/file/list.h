/* Listing a directory. The service passes the VM's answer on unread: see protocol/listing.h. */
#pragma once

#include "core/policy/run_kind.h"

extern const struct run_kind list_kind;
