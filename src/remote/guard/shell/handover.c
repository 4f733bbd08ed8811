/*
 * ptrace can't put a descriptor into a task. So in place of its one call the task makes four. It
 * makes a socket and receives the descriptor through that. It then moves the descriptor to the
 * socket's number, which is the lowest that was free, with a copy and a close.
 */
#include "remote/guard/address.h"
#include "remote/guard/shell/shell.h"

struct letter {
	struct msghdr message;
	struct iovec part;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

enum step {
	STEP_RECEIVE,
	STEP_COPY,
	STEP_CLOSE,
};

static struct handover {
	long task;
	/* By these its call is known again, since a signal handler may make others in between. */
	long number;
	unsigned long stack, argument;
	opener *open;
	unsigned flags;
	enum step next;
	long socket, spare, result; /* spare is the descriptor to close */
} handovers[MAX_TASKS];

static struct handover *handover_of(const struct call *call)
{
	return &handovers[call->task - tasks];
}

/* For a letter that lies at address. */
static void write_letter(struct letter *letter, unsigned long address)
{
	struct letter *there = (struct letter *)address;

	*letter = (struct letter){
		.message = {.msg_iov = &there->part,
	                    .msg_iovlen = 1,
	                    .msg_control = there->control,
	                    .msg_controllen = sizeof(letter->control)},
		.part = {&there->byte, 1},
	};
}

static unsigned long letter_address(const struct call *call)
{
	return call_stack_room(call, sizeof(struct letter));
}

static long send_descriptor(struct task *task, int socket, int fd)
{
	const struct cmsghdr header = {CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS};
	int theirs = socket_borrow(task, socket), ours = socket_pair_with(theirs);
	struct letter letter;

	write_letter(&letter, (unsigned long)&letter);
	memcpy(letter.control, &header, sizeof(header));
	memcpy(letter.control + CMSG_LEN(0), &fd, sizeof(fd));

	long sent = sys(sendmsg, ours, &letter.message, MSG_NOSIGNAL);

	close_fd(theirs);
	close_fd(ours);
	return sent;
}

static void after_socket(struct call *call, long socket)
{
	struct handover *handover = handover_of(call);

	if (socket < 0)
		return;

	int fd = handover->open(call, handover->flags);

	handover->task = call->task->id;
	handover->socket = handover->spare = socket;
	handover->result = fd < 0 ? fd : send_descriptor(call->task, (int)socket, fd);
	handover->next = handover->result < 0 ? STEP_CLOSE : STEP_RECEIVE;
	close_fd(fd);
	call_repeat(call);
}

static void after_receiving(struct call *call, long result)
{
	struct handover *handover = handover_of(call);
	struct letter letter = {0};
	int fd;

	task_read(call->task, letter_address(call), &letter, sizeof(letter));
	memcpy(&fd, letter.control + CMSG_LEN(0), sizeof(fd));
	if (result == 1 && letter.message.msg_controllen) {
		handover->spare = fd;
		handover->next = STEP_COPY;
	} else {
		handover->result = -EMFILE;
		handover->next = STEP_CLOSE;
	}
	call_repeat(call);
}

static void after_copying(struct call *call, long result)
{
	handover_of(call)->result = result;
	handover_of(call)->next = STEP_CLOSE;
	call_repeat(call);
}

static void after_closing(struct call *call, long result UNUSED)
{
	handover_of(call)->task = 0;
	call_answer(call, handover_of(call)->result);
}

static void make_instead(struct call *call, long number, long first, unsigned long second,
                         unsigned long third, call_sequel *sequel)
{
	call_replace(call, number);
	call_set_arg(call, 0, (unsigned long)first);
	call_set_arg(call, 1, second);
	call_set_arg(call, 2, third);
	call_proceed_then(call, sequel);
}

void handover_begin(struct call *call, opener *open, unsigned flags)
{
	*handover_of(call) = (struct handover){.number = call->number,
	                                       .stack = call->stack,
	                                       .argument = call->arg[1],
	                                       .open = open,
	                                       .flags = flags};
	make_instead(call, __NR_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, after_socket);
}

bool handover_continues(struct call *call)
{
	const struct handover *handover = handover_of(call);
	struct letter letter;

	if (handover->task != call->task->id || handover->number != call->number ||
	    handover->stack != call->stack || handover->argument != call->arg[1])
		return false;
	switch (handover->next) {
	case STEP_RECEIVE:
		write_letter(&letter, letter_address(call));
		task_write(call->task, letter_address(call), &letter, sizeof(letter));
		make_instead(call, __NR_recvmsg, handover->socket, letter_address(call),
		             MSG_DONTWAIT | MSG_CMSG_CLOEXEC, after_receiving);
		break;
	case STEP_COPY:
		make_instead(call, __NR_dup3, handover->spare, (unsigned long)handover->socket,
		             handover->flags & O_CLOEXEC, after_copying);
		break;
	case STEP_CLOSE:
		make_instead(call, __NR_close, handover->spare, 0, 0, after_closing);
		break;
	}
	return true;
}
