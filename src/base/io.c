#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/encode.h"

static bool worth_retrying(int fd, short events)
{
	if (errno == EAGAIN)
		return poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1) >= 0 ||
		       errno == EINTR;
	return errno == EINTR;
}

static bool unreadable(const char *name, struct error *err)
{
	/* As from --key-file "$KEY". The message may end up in a job's log. */
	if (strstr(name, "PRIVATE KEY-----"))
		return failure(err, REASON_INVALID,
		               "That is a key itself. Give the path of a file that holds it.");
	return failure(err, REASON_INVALID,
	               "Can't read %s: %s. Check the path and its permissions.", name,
	               strerror(errno));
}

bool read_all(int fd, const char *name, size_t max, struct buf *out, struct error *err)
{
	const size_t chunk = 16384;

	for (size_t total = 0; total <= max;) {
		ssize_t got = read(fd, buf_reserve(out, chunk), chunk);

		if (got == 0)
			return true;
		if (got < 0 && !worth_retrying(fd, POLLIN))
			return unreadable(name, err);
		if (got > 0) {
			buf_advance(out, (size_t)got);
			total += (size_t)got;
		}
	}
	return failure(err, REASON_TOO_LARGE, "%s is larger than the limit of %zu bytes.", name,
	               max);
}

bool read_file_as(const char *path, const char *name, size_t max, struct buf *out,
                  struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return unreadable(name, err);

	bool ok = read_all(fd, name, max, out, err);

	close(fd);
	return ok;
}

bool read_file(const char *path, size_t max, struct buf *out, struct error *err)
{
	return read_file_as(path, path, max, out, err);
}

bool write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t wrote = write(fd, (const char *)data + done, len - done);

		if (wrote >= 0)
			done += (size_t)wrote;
		else if (!worth_retrying(fd, POLLOUT))
			return false;
	}
	return true;
}

void random_bytes(void *out, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t got = getrandom((char *)out + done, len - done, 0);

		if (got >= 0)
			done += (size_t)got;
		else if (errno != EINTR)
			abort();
	}
}

char *random_hex(size_t bytes)
{
	unsigned char *random = xmalloc(bytes);
	struct buf hex = {0};

	random_bytes(random, bytes);
	hex_encode(&hex, random, bytes);
	free(random);
	return buf_take(&hex);
}
