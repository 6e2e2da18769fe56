/* Stands in for ip and dmesg, which only pass a question to the kernel, and starts as quickly as they do.
 * It sends its name and arguments, each after a NUL. The answer is an exit status in one byte, and then the text. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	struct sockaddr_un rack = {AF_UNIX, "/run/lab/kernel"};
	int connection = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(connection, (struct sockaddr *)&rack, sizeof rack)) {
		fputs("A stand-in runs only inside a sandbox.\n", stderr);
		return 1;
	}
	FILE *question = fdopen(dup(connection), "w"), *answer = fdopen(connection, "r");
	for (int at = 0; at < count; at++)
		fprintf(question, "%c%s", 0, at ? arguments[at] : program_invocation_short_name);
	fclose(question);
	int status = getc(answer);
	for (int letter; (letter = getc(answer)) != EOF;)
		putc(letter, status ? stderr : stdout);
	return status;
}
