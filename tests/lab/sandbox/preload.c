/* Preloaded into every program of a sandbox, for two things that only a kernel could otherwise provide:
 * /proc/modules, which this machine's kernel may lack, and the umad devices, which lead to gateway.py. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <rdma/ib_user_mad.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define REAL(function) ({ static __typeof__(&function) real; real ?: (real = dlsym(RTLD_NEXT, #function)); })

static const char *moved(const char *path)
{
	return path && !strcmp(path, "/proc/modules") ? "/run/lab/modules" : path;
}

static int is_mad_device(const char *path)
{
	return !strncmp(path, "/dev/infiniband/umad", 20) || !strncmp(path, "/dev/infiniband/issm", 20);
}

/* An InfiniBand port's device file names the gateway's socket and a greeting. An Ethernet port's names nothing, and
 * stays a plain file on which no agent can be registered. The file is left open so that /proc/PID/fd shows it. */
static int connect_to_gateway(int file)
{
	struct sockaddr_un gateway = {.sun_family = AF_UNIX};
	char text[200] = "", greeting[64], ready;

	if (read(file, text, sizeof text - 1) < 0 || sscanf(text, "%107s %63s", gateway.sun_path, greeting) != 2)
		return file;
	int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	if (connect(connection, (struct sockaddr *)&gateway, sizeof gateway) ||
	    write(connection, greeting, strlen(greeting)) < 0 || read(connection, &ready, 1) != 1) {
		close(connection);
		return file;
	}
	fcntl(connection, F_SETFL, O_NONBLOCK);
	return connection;
}

int open(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int file = REAL(open)(moved(path), flags, va_arg(rest, mode_t));
	va_end(rest);
	return file >= 0 && flags & O_NONBLOCK && is_mad_device(path) ? connect_to_gateway(file) : file;
}
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int ioctl(int file, unsigned long request, ...)
{
	va_list rest;
	struct stat status;
	va_start(rest, request);
	void *argument = va_arg(rest, void *);
	va_end(rest);

	if (_IOC_TYPE(request) != IB_IOCTL_MAGIC || fstat(file, &status) || !S_ISSOCK(status.st_mode))
		return REAL(ioctl)(file, request, argument);
	if (_IOC_NR(request) == _IOC_NR(IB_USER_MAD_REGISTER_AGENT)) {
		struct ib_user_mad_reg_req *agent = argument;
		agent->id = agent->mgmt_class % 31; /* as in gateway.py */
	}
	return 0;
}

int stat(const char *path, struct stat *status) { return REAL(stat)(moved(path), status); }
int lstat(const char *path, struct stat *status) { return REAL(lstat)(moved(path), status); }
int stat64(const char *path, struct stat64 *status) { return REAL(stat64)(moved(path), status); }
int lstat64(const char *path, struct stat64 *status) { return REAL(lstat64)(moved(path), status); }
/* What a program calls that was built against a glibc before 2.33, as conda-forge's Pythons are. */
int __xstat64(int version, const char *path, struct stat64 *status) { return stat64(path, status); }
int __lxstat64(int version, const char *path, struct stat64 *status) { return lstat64(path, status); }
int openat(int folder, const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int file = REAL(openat)(folder, moved(path), flags, va_arg(rest, mode_t));
	va_end(rest);
	return file;
}
int eaccess(const char *path, int mode) { return REAL(eaccess)(moved(path), mode); }
int faccessat(int folder, const char *path, int mode, int flags) { return REAL(faccessat)(folder, moved(path), mode, flags); }
