/* Carries packets between processes: each connected queue pair answers on a unix socket named after its number. */
#include "standin.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define SMALL_FRAME 400

/* Through a descriptor, since the folder's own path may be too long for a socket. */
static struct sockaddr_un socket_of(uint32_t queue_pair)
{
	static int folder = -1;
	char path[4096];
	snprintf(path, sizeof path, "%s/run/lab-verbs/wire", root());
	if (folder < 0)
		folder = open(path, O_PATH | O_CLOEXEC);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%u", folder, queue_pair);
	return address;
}

static bool passes(struct queue_pair *pair, const struct packet *packet)
{
	struct ibv_context *context = pair->qp.context;
	return port_is_active(context, pair->attr.port_num) && !has_fault(context, "cut") &&
	       !(packet->length > SMALL_FRAME && has_fault(context, "small-frames"));
}

static bool put(int connection, const void *bytes, size_t length)
{
	return send(connection, bytes, length, MSG_NOSIGNAL) == (ssize_t)length;
}

static bool get(int connection, void *bytes, size_t length)
{
	return recv(connection, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

static void answer(int connection)
{
	struct packet packet;
	if (!get(connection, &packet, sizeof packet))
		return;
	struct queue_pair *pair = find_queue_pair(packet.destination_qp);
	char *bytes = malloc(packet.length);
	if (get(connection, bytes, packet.length) && passes(pair, &packet)) {
		enum ibv_wc_status status = respond(pair, &packet, bytes);
		if (put(connection, &status, sizeof status) && fetches(packet.opcode))
			put(connection, bytes, packet.length);
	}
	free(bytes);
}

static void *serve(void *listener)
{
	for (int connection; (connection = accept((intptr_t)listener, NULL, NULL)) >= 0; close(connection))
		answer(connection);
	return NULL;
}

/* Without the folder there is no wire, and nobody answers. */
void join_wire(struct queue_pair *pair)
{
	struct sockaddr_un address = socket_of(pair->qp.qp_num);
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	pthread_t thread;
	if (!bind(listener, (struct sockaddr *)&address, sizeof address) && !chmod(address.sun_path, 0666) &&
	    !listen(listener, 1))
		pthread_create(&thread, NULL, serve, (void *)(intptr_t)listener);
}

enum ibv_wc_status cross_wire(struct queue_pair *pair, const struct packet *packet, char *bytes)
{
	struct sockaddr_un address = socket_of(packet->destination_qp);
	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	enum ibv_wc_status status;
	bool answered = passes(pair, packet) && !connect(connection, (struct sockaddr *)&address, sizeof address) &&
			put(connection, packet, sizeof *packet) && put(connection, bytes, packet->length) &&
			get(connection, &status, sizeof status) &&
			(!fetches(packet->opcode) || get(connection, bytes, packet->length));
	close(connection);
	return answered ? status : IBV_WC_RETRY_EXC_ERR;
}
