#include "protocol/credential.h"

const char *const secret_names[SECRET_COUNT] = {"password", "key", "passphrase", "certificate",
                                                "sudo_password"};

void credential_init(struct credential *credential)
{
	for (size_t i = 0; i < SECRET_COUNT; i++)
		credential->secrets[i] = SECRET_BUF;
}

void credential_wipe(struct credential *credential)
{
	for (size_t i = 0; i < SECRET_COUNT; i++)
		buf_free(&credential->secrets[i]);
}
