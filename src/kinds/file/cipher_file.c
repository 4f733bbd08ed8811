#include "kinds/file/cipher_file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"

enum {
	PIECE_BYTES = 1024 * 1024,
	READ_BYTES = 64 * 1024,
};

struct cipher_file {
	int fd;
	char *path;
	EVP_CIPHER_CTX *cipher;
};

static bool cannot(const char *verb, const char *path, struct error *err)
{
	return failure(err, REASON_STORE_FAILED,
	               "The service can't %s its copy of the file, %s: %s.", verb, path,
	               strerror(errno));
}

static struct cipher_file *open_with(const char *path, int flags, const struct buf *key,
                                     struct error *err)
{
	/* No key is used twice. */
	static const unsigned char first_counter[16];
	struct cipher_file *file = xmalloc(sizeof(*file));

	*file = (struct cipher_file){.path = xstrdup(path), .cipher = EVP_CIPHER_CTX_new()};
	file->fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (file->fd < 0) {
		cannot("open", path, err);
		goto failed;
	}
	if (key->len != CIPHER_KEY_BYTES || !file->cipher ||
	    !EVP_EncryptInit_ex(file->cipher, EVP_aes_256_ctr(), NULL,
	                        (const unsigned char *)key->data, first_counter)) {
		error_set(err, REASON_STORE_FAILED, "The service has no usable key for %s.", path);
		goto failed;
	}
	return file;
failed:
	cipher_file_close(file);
	return NULL;
}

struct cipher_file *cipher_file_create(const char *path, const struct buf *key, struct error *err)
{
	return open_with(path, O_WRONLY | O_CREAT | O_EXCL, key, err);
}

struct cipher_file *cipher_file_open(const char *path, const struct buf *key, struct error *err)
{
	return open_with(path, O_RDONLY, key, err);
}

/* In counter mode, encrypting and decrypting are the same. */
static bool apply_cipher(struct cipher_file *file, struct buf *data, struct error *err)
{
	unsigned char *bytes = (unsigned char *)data->data;
	int len;

	if (!data->len || EVP_EncryptUpdate(file->cipher, bytes, &len, bytes, (int)data->len))
		return true;
	return failure(err, REASON_STORE_FAILED, "The cipher failed on %s.", file->path);
}

bool cipher_file_write(struct cipher_file *file, struct buf *data, struct error *err)
{
	if (!apply_cipher(file, data, err))
		return false;
	if (!write_all(file->fd, buf_str(data), data->len))
		return cannot("write", file->path, err);
	return true;
}

bool cipher_file_sync(struct cipher_file *file, struct error *err)
{
	if (fsync(file->fd) < 0)
		return cannot("write", file->path, err);
	return true;
}

bool cipher_file_read(struct cipher_file *file, struct buf *data, struct error *err)
{
	char bytes[READ_BYTES];

	while (data->len < PIECE_BYTES) {
		ssize_t got = read(file->fd, bytes, sizeof(bytes));

		if (got < 0)
			return cannot("read", file->path, err);
		if (!got)
			break;
		buf_add(data, bytes, (size_t)got);
	}
	return apply_cipher(file, data, err);
}

void cipher_file_close(struct cipher_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	EVP_CIPHER_CTX_free(file->cipher);
	free(file->path);
	free(file);
}
