/* What administrators change, and the audit log's account of it. */
#pragma once

#include "client/present/sheet.h"

formatter format_change;  /* what differs between an audit entry's old and new values */
formatter format_setting; /* as it is typed, and as the configuration file has it */
