/* Counts the calls that enter the library. gcc calls these hooks around each of its functions, so none is missed. */
#include "standin.h"

#include <fcntl.h>
#include <sys/mman.h>

#define UNCOUNTED __attribute__((no_instrument_function))

static uint64_t *calls = MAP_FAILED;
static __thread int depth;

UNCOUNTED __attribute__((constructor)) static void find_counter(void)
{
	int file = open("/run/lab-verbs/calls", O_RDWR | O_CLOEXEC);
	if (file >= 0)
		calls = mmap(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

UNCOUNTED void __cyg_profile_func_enter(void *function, void *caller)
{
	(void)function, (void)caller;
	if (!depth++ && calls != MAP_FAILED)
		__atomic_add_fetch(calls, 1, __ATOMIC_RELAXED);
}

UNCOUNTED void __cyg_profile_func_exit(void *function, void *caller)
{
	(void)function, (void)caller;
	depth--;
}
