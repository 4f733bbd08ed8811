#include "remote/guard/descriptors.h"

#include <asm/ioctls.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/hdreg.h>
#include <linux/nsfs.h>
#include <linux/random.h>
#include <linux/sockios.h>

#include "remote/guard/place.h"
#include "remote/guard/preview/preview.h"
#include "remote/guard/scratch.h"
#include "remote/guard/shell/shell.h"
#include "remote/guard/socket_options.h"

/* FICLONE needs a file that is open for writing. */
static const uint32_t harmless_requests[] = {
	TIOCGWINSZ,        TIOCGPGRP,      TIOCGSID,          TIOCOUTQ,          FIONCLEX,
	FIGETBSZ,          FIOQSIZE,       FICLONE,           FICLONERANGE,      FS_IOC_GETFLAGS,
	FS_IOC_GETVERSION, FS_IOC_FIEMAP,  FS_IOC_FSGETXATTR, FS_IOC_GETFSLABEL, BLKROGET,
	BLKGETSIZE,        BLKGETSIZE64,   BLKSSZGET,         BLKPBSZGET,        BLKBSZGET,
	BLKRAGET,          BLKIOMIN,       BLKIOOPT,          BLKALIGNOFF,       BLKDISCARDZEROES,
	BLKROTATIONAL,     HDIO_GETGEO,    SIOCGIFNAME,       SIOCGIFCONF,       SIOCGIFFLAGS,
	SIOCGIFADDR,       SIOCGIFDSTADDR, SIOCGIFBRDADDR,    SIOCGIFNETMASK,    SIOCGIFMETRIC,
	SIOCGIFMTU,        SIOCGIFHWADDR,  SIOCGIFINDEX,      SIOCGIFTXQLEN,     SIOCGIFMAP,
	SIOCGARP,          NS_GET_USERNS,  NS_GET_PARENT,     NS_GET_NSTYPE,     NS_GET_OWNER_UID,
	RNDGETENTCNT,
};

static struct place file;

static bool find_file(struct call *call)
{
	place_find(&file, call->task, (int)call->arg[0], "", true);
	if (file.error)
		call_answer(call, file.error);
	return !file.error;
}

static bool is_own_file(void)
{
	return scratch_holds(file.path) || place_is_nameless(&file);
}

static void attempt_with_file(struct call *call, const char *verb)
{
	char words[MAX_REPORT_TEXT];

	call_attempt(call, ACTION_OTHER, FORMAT(words, "%s %s", verb, file.path));
}

static void refuse_request(struct call *call, uint32_t request)
{
	bool is_device = S_ISCHR(file.status.st_mode) && !text_equal(file.path, "/dev/null");
	bool sets_flags = request == FS_IOC_SETFLAGS || request == FS_IOC_FSSETXATTR;
	char verb[48];

	/* Programs try a terminal's requests on whatever they have. */
	if ((scratch_holds(file.path) && !(previewing && sets_flags)) ||
	    (_IOC_TYPE(request) == 'T' && request != FIOASYNC && !is_device))
		call_answer(call, -ENOTTY);
	else if (sets_flags)
		call_attempt(call, ACTION_METADATA, file.path);
	else
		attempt_with_file(call, FORMAT(verb, "use the ioctl 0x%lx on", (long)request));
}

static void after_request(struct call *call, long result)
{
	if (result == -EPERM && sys(geteuid) == 0)
		call_attempt(call, ACTION_OTHER, "use a network interface's own settings");
}

void on_ioctl(struct call *call)
{
	uint32_t request = (uint32_t)call->arg[1];

	if (socket_ioctl(call))
		return;
	if (in_shell && terminal_ioctl(call))
		return;
	/* It needs a capability to set anything. */
	if (request == SIOCETHTOOL) {
		call_proceed_then(call, after_request);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(harmless_requests); i++) {
		if (request == harmless_requests[i]) {
			call_proceed(call);
			return;
		}
	}
	if (find_file(call))
		refuse_request(call, request);
	place_close(&file);
}

static void set_signal_owner(struct call *call)
{
	struct f_owner_ex owner = {.pid = (int)call->arg[2]};

	if ((int)call->arg[1] == F_SETOWN_EX)
		task_read(call->task, call->arg[2], &owner, sizeof(owner));
	if (owner.pid < 0)
		owner.pid = -owner.pid;
	/* O_ASYNC is refused, so an owner would get nothing. */
	if (!owner.pid || task_find(owner.pid))
		call_answer(call, 0);
	else
		call_attempt(call, ACTION_SIGNAL, process_title(owner.pid));
}

void after_write(struct call *call, long result)
{
	if (result != -EBADF)
		return;
	if (find_file(call) && S_ISREG(file.status.st_mode) && !is_own_file())
		call_attempt(call, ACTION_CHANGE, file.path);
	place_close(&file);
}

/* A write lock needs a file that is open for writing. */
static void set_lock(struct call *call)
{
	struct flock lock = {0};

	task_read(call->task, call->arg[2], &lock, sizeof(lock));
	if (lock.l_type == F_WRLCK)
		call_proceed_then(call, after_write);
	else
		call_proceed(call);
}

void on_fcntl(struct call *call)
{
	switch ((int)call->arg[1]) {
	case F_SETLK:
	case F_SETLKW:
	case F_OFD_SETLK:
	case F_OFD_SETLKW:
		set_lock(call);
		break;
	case F_GETLK:
	case F_OFD_GETLK:
	case F_GETOWN:
	case F_GETOWN_EX:
	case F_GETSIG:
	case F_SETSIG:
	case F_GETLEASE:
	case F_GETPIPE_SZ:
	case F_SETPIPE_SZ:
	case F_GET_SEALS:
	case F_ADD_SEALS:
		call_proceed(call);
		break;
	case F_SETOWN:
	case F_SETOWN_EX:
		set_signal_owner(call);
		break;
	case F_SETFL:
	case F_SETLEASE:
		if (find_file(call))
			attempt_with_file(call, (int)call->arg[1] == F_SETFL ? "get signals from"
			                                                     : "lock");
		place_close(&file);
		break;
	default:
		call_answer(call, -EINVAL);
	}
}

/* A task that swaps the descriptor gains little over the shared lock that any reader can take. */
void on_flock(struct call *call)
{
	if (find_file(call) && is_own_file())
		call_proceed(call);
	else if (!file.error)
		attempt_with_file(call, "lock");
	place_close(&file);
}

void on_fallocate(struct call *call)
{
	call_answer(call, -EOPNOTSUPP);
}
