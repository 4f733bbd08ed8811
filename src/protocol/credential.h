/* The secrets of one VM, in the clear. Keep one no longer than its use. */
#pragma once

#include "base/buf.h"

enum secret {
	SECRET_PASSWORD,
	SECRET_KEY, /* the text of a private key file */
	SECRET_PASSPHRASE,
	SECRET_CERTIFICATE,
	SECRET_SUDO_PASSWORD,
	SECRET_COUNT,
};

/* An empty secret is an absent one. */
struct credential {
	struct buf secrets[SECRET_COUNT];
};

/* Field names in requests and in the store. */
extern const char *const secret_names[SECRET_COUNT];

void credential_init(struct credential *credential);
void credential_wipe(struct credential *credential);
