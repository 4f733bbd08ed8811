#include "core/scheduler/sameness.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/io.h"
#include "base/json.h"

enum {
	NONCE_BYTES = 12,
	TAG_BYTES = 16,
};

/* With AES-GCM available, as it must be for the store to open, only memory can run out. */
static void must(int succeeded)
{
	if (succeeded != 1)
		abort();
}

/* GMAC is several times faster than SHA-256. A fixed nonce is safe while no tag is disclosed. */
void output_digest_start(struct output_digest *digest, struct sameness *sameness)
{
	static const unsigned char nonce[NONCE_BYTES];

	if (!sameness->has_key)
		random_bytes(sameness->key, sizeof(sameness->key));
	sameness->has_key = true;
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		digest->streams[stream] = EVP_CIPHER_CTX_new();
		must(digest->streams[stream] != NULL);
		must(EVP_EncryptInit_ex(digest->streams[stream], EVP_aes_256_gcm(), NULL,
		                        sameness->key, nonce));
	}
}

void output_digest_add(struct output_digest *digest, enum stream stream, const char *data,
                       size_t len)
{
	int written;

	if (digest->streams[stream] && len)
		must(EVP_EncryptUpdate(digest->streams[stream], NULL, &written,
		                       (const unsigned char *)data, (int)len));
}

void output_digest_clear(struct output_digest *digest)
{
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		EVP_CIPHER_CTX_free(digest->streams[stream]);
	*digest = (struct output_digest){0};
}

static void add_tag(struct buf *out, EVP_CIPHER_CTX *context)
{
	unsigned char tag[TAG_BYTES];
	int written;

	must(EVP_EncryptFinal_ex(context, tag, &written));
	must(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, sizeof(tag), tag));
	hex_encode(out, tag, sizeof(tag));
}

void sameness_assign(struct sameness *sameness, const struct output_digest *digest, struct run *run)
{
	struct buf tags = SECRET_BUF;

	if (!digest->streams[STREAM_OUT])
		return;
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		add_tag(&tags, digest->streams[stream]);
	if (!sameness->groups) {
		sameness->groups = json_object();
		sameness->first_run = run->id;
	}
	run->output_set = sameness->first_run;
	run->output_group = field_int(sameness->groups, tags.data, run->id);
	set_int(sameness->groups, tags.data, run->output_group);
	buf_free(&tags);
}

void sameness_clear(struct sameness *sameness)
{
	json_decref(sameness->groups);
	explicit_bzero(sameness, sizeof(*sameness));
}
