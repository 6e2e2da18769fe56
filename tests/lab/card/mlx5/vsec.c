/* Preloaded into a firmware tool. Plays the vendor-specific capability (VSEC) in a card's PCI configuration space,
 * through which the tools reach the firmware. Commands and the flash semaphore go to session.py. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define REAL(function) ({ static __typeof__(&function) real; real ?: (real = dlsym(RTLD_NEXT, #function)); })
#define LOCK_FILES "/tmp/mstflint_lockfiles/"

enum { CONTROL = 0xc4, COUNTER = 0xc8, OWNER = 0xcc, ADDRESS = 0xd0, DATA = 0xd4 }; /* pci.py puts the VSEC at 0xc0 */
enum { ICMD_EXTENSION = 1, CR_SPACE = 2, ICMD = 3, SEMAPHORES = 10 };
enum { ICMD_CONTROL = 0, ICMD_SIZE = 0x1000, MAILBOX = 0x100000, MAILBOX_BYTES = 0x340 };
enum { FLASH_SEMAPHORE = 0x10, HARDWARE_ID = 0xf0014, FLASH_CACHE = 0xf040c, NEW_FLASH_CACHE = 0xf0484 };
enum { HELLO, COMMAND, READ_SEMAPHORE, WRITE_SEMAPHORE }; /* as in session.py */
enum { MOST_FUNCTIONS = 64, MOST_FILES = 1024 };

static struct function {
	char pci[16];
	int connection;
	uint32_t hardware_id, space, counter, owner, address, data, icmd_control, icmd_semaphore;
	struct { uint32_t kind, value, mailbox[MAILBOX_BYTES / 4]; } message; /* big-endian */
} functions[MOST_FUNCTIONS];

static struct { struct function *function; bool is_lock; } files[MOST_FILES];

/* The card hangs up to kill the tool. */
static uint32_t ask(struct function *function, uint32_t kind, uint32_t value)
{
	function->message.kind = htonl(kind);
	function->message.value = htonl(value);
	if (send(function->connection, &function->message, sizeof function->message, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(function->connection, &function->message, sizeof function->message, 0)) <= 0)
		raise(SIGKILL);
	return ntohl(function->message.value);
}

/* False if the kernel is locked down. */
static bool is_reachable(struct function *function)
{
	struct sockaddr_un card = {AF_UNIX, "/run/lab/firmware"};
	if (!function->connection) {
		function->connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
		if (connect(function->connection, (struct sockaddr *)&card, sizeof card))
			return false;
		sprintf((char *)function->message.mailbox, "%s %.100s", function->pci, program_invocation_short_name);
		function->hardware_id = ask(function, HELLO, 0);
	}
	return function->hardware_id;
}

static uint32_t read_space(struct function *function, uint32_t at)
{
	switch (function->space) {
	case SEMAPHORES:
		return at == FLASH_SEMAPHORE ? ask(function, READ_SEMAPHORE, 0) : function->icmd_semaphore;
	case ICMD:
		if (at - MAILBOX < MAILBOX_BYTES)
			return ntohl(function->message.mailbox[(at - MAILBOX) / 4]);
		return at == ICMD_CONTROL ? function->icmd_control : at == ICMD_SIZE ? MAILBOX_BYTES : 0;
	case CR_SPACE:
		/* While the firmware's cache of the flash is on, a tool leaves the flash chip to the firmware. */
		return at == HARDWARE_ID ? function->hardware_id : at == FLASH_CACHE || at == NEW_FLASH_CACHE ? 1 << 16 : 0;
	}
	return 0;
}

static void write_space(struct function *function, uint32_t at, uint32_t value)
{
	if (function->space == SEMAPHORES && at == FLASH_SEMAPHORE)
		ask(function, WRITE_SEMAPHORE, value);
	else if (function->space == SEMAPHORES)
		function->icmd_semaphore = value;
	else if (function->space == ICMD && at - MAILBOX < MAILBOX_BYTES)
		function->message.mailbox[(at - MAILBOX) / 4] = htonl(value);
	else if (function->space == ICMD && at == ICMD_CONTROL)
		function->icmd_control = value & 1 ? ask(function, COMMAND, value) : value;
}

static uint32_t read_vsec(struct function *function, off_t at)
{
	uint32_t space = function->space;
	bool exists = space == ICMD_EXTENSION || space == CR_SPACE || space == ICMD || space == SEMAPHORES;
	switch (at) {
	case CONTROL: return space | exists << 29;
	case COUNTER: return ++function->counter;
	case OWNER: return function->owner;
	case ADDRESS: return function->address;
	}
	return function->data;
}

static void write_vsec(struct function *function, off_t at, uint32_t value)
{
	const uint32_t writing = 1u << 31;
	switch (at) {
	case CONTROL: function->space = value & 0xffff; break;
	case OWNER: function->owner = value; break;
	case DATA: function->data = value; break;
	case ADDRESS:
		if (value & writing)
			write_space(function, value & 0x3fffffff, function->data);
		else
			function->data = read_space(function, value & 0x3fffffff);
		function->address = value ^ writing; /* done */
	}
}

static struct function *vsec_at(int file, size_t size, off_t at)
{
	return size == 4 && at >= CONTROL && at <= DATA && (unsigned)file < MOST_FILES ? files[file].function : NULL;
}

ssize_t pread(int file, void *buffer, size_t size, off_t at)
{
	struct function *function = vsec_at(file, size, at);
	if (!function)
		return REAL(pread)(file, buffer, size, at);
	*(uint32_t *)buffer = read_vsec(function, at);
	return size;
}
ssize_t pread64(int file, void *buffer, size_t size, off_t at) __attribute__((alias("pread")));

ssize_t pwrite(int file, const void *buffer, size_t size, off_t at)
{
	struct function *function = vsec_at(file, size, at);
	if (!function)
		return REAL(pwrite)(file, buffer, size, at);
	if (!is_reachable(function)) {
		errno = EPERM;
		return -1;
	}
	write_vsec(function, at, *(const uint32_t *)buffer);
	return size;
}
ssize_t pwrite64(int file, const void *buffer, size_t size, off_t at) __attribute__((alias("pwrite")));

static struct function *function_of(const char *path)
{
	char pci[16];
	int end = 0;
	if (sscanf(path, "/sys/bus/pci/devices/%15[^/]/config%n", pci, &end) != 1 || !end || path[end])
		return NULL;
	for (struct function *each = functions; each < functions + MOST_FUNCTIONS; each++)
		if (!*each->pci || !strcmp(each->pci, pci))
			return strcpy(each->pci, pci), each;
	return NULL;
}

int open(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	struct function *function = function_of(path);
	bool is_lock = !strncmp(path, LOCK_FILES, strlen(LOCK_FILES));
	/* mstfwreset opens `config` with O_TRUNC, which sysfs ignores. */
	int file = REAL(open)(is_lock ? "/dev/null" : path, function ? flags & ~O_TRUNC : flags, va_arg(rest, mode_t));
	va_end(rest);
	if ((unsigned)file < MOST_FILES)
		files[file].function = function, files[file].is_lock = is_lock;
	return file;
}
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int close(int file)
{
	if ((unsigned)file < MOST_FILES)
		files[file].function = NULL, files[file].is_lock = false;
	return REAL(close)(file);
}

/* A tool locks a file in /tmp around each word that it moves: a million calls for one mstconfig query. Here each
 * process has a VSEC of its own, and /tmp is shared by hosts whose cards have the same addresses. */
int flock(int file, int operation)
{
	return (unsigned)file < MOST_FILES && files[file].is_lock ? 0 : REAL(flock)(file, operation);
}
