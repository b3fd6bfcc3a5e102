/* The server of `teebench network`, for any Linux machine. It takes one transfer, checks every byte, and exits.
 *
 * The client's first TCP connection carries four lines, outside the measured span:
 *   client: send PROTOCOL BLOCK     server: ready     client: sent BYTES     server: received BYTES
 * The data comes over a second connection, or as datagrams, to the same port.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../markers/labd.h"
#include "../ta/network/network.h"

/* After the client has finished, a datagram that takes longer counts as lost. */
#define STRAGGLER_MS 500

static uint8_t expected[2 * NETWORK_BUFFER], arrived[NETWORK_BUFFER];
static struct labd markers;

static int bound_socket(int type, const struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type, 0), yes = 1, buffer = NETWORK_BUFFER;

	if (type == SOCK_STREAM)
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer)) ||
	    bind(fd, (const struct sockaddr *)address, sizeof(*address)) || (type == SOCK_STREAM && listen(fd, 2)))
		err(1, "cannot listen on port %d", ntohs(address->sin_port));
	return fd;
}

static uint64_t receive_stream(int listener, uint32_t block)
{
	int fd = accept(listener, NULL, NULL);
	uint64_t received = 0;
	struct tcp_info info;
	socklen_t length = sizeof(info);
	ssize_t size;

	while ((size = recv(fd, arrived, sizeof(arrived), 0)) > 0) {
		if (memcmp(arrived, expected + received % block, size))
			errx(1, "wrong data after byte %" PRIu64, received);
		received += size;
	}
	if (size < 0 || getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length))
		err(1, "receiving");
	labd_value(&markers, "round_trip", info.tcpi_rtt, "us");
	labd_value(&markers, "segment", info.tcpi_snd_mss, "B");
	return received;
}

static uint64_t receive_datagrams(int fd, int control)
{
	struct pollfd watched[] = { { fd, POLLIN, 0 }, { control, POLLIN, 0 } };
	uint64_t received = 0;

	while (poll(watched, 2, watched[1].fd < 0 ? STRAGGLER_MS : -1) > 0) {
		ssize_t size;

		while ((size = recv(fd, arrived, sizeof(arrived), MSG_DONTWAIT)) > 0) {
			if (memcmp(arrived, expected, size))
				errx(1, "wrong data after byte %" PRIu64, received);
			received += size;
		}
		if (watched[1].revents)
			watched[1].fd = -1;
	}
	return received;
}

int main(int count, char **words)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	char line[80], *rest = NULL;
	long port = count > 1 ? strtol(words[1], &rest, 10) : 0;
	uint32_t protocol, block;
	uint64_t received, sent;
	int listener, datagrams, control;
	FILE *lines;

	if (port < 1 || port > 65535 || *rest || count > 3 || (count == 3 && !inet_aton(words[2], &address.sin_addr)))
		errx(2, "usage: teesink PORT [IPV4-ADDRESS]");
	address.sin_port = htons(port);
	listener = bound_socket(SOCK_STREAM, &address);
	datagrams = bound_socket(SOCK_DGRAM, &address);
	/* No t=, since this machine's clock is not the device's. */
	labd_init(&markers, NULL, labd_posix_write, NULL);
	puts("listening");
	fflush(stdout);

	control = accept(listener, NULL, NULL);
	lines = fdopen(control, "r");
	if (!lines || !fgets(line, sizeof(line), lines) || sscanf(line, "send %" SCNu32 " %" SCNu32, &protocol, &block) != 2 ||
	    !block || block > NETWORK_BUFFER)
		errx(1, "the client is not `teebench network`");
	network_fill(expected, block);
	for (size_t i = block; i < sizeof(expected); i++)
		expected[i] = expected[i - block];
	/* Before the client may send, so that a slow link to labd loses none of the work. */
	labd_start(&markers, "receive");
	dprintf(control, "ready\n");

	received = protocol == NETWORK_UDP ? receive_datagrams(datagrams, control) : receive_stream(listener, block);
	labd_stop(&markers, "receive", 1);
	if (!fgets(line, sizeof(line), lines) || sscanf(line, "sent %" SCNu64, &sent) != 1 || !sent)
		errx(1, "the client did not finish");
	labd_value(&markers, "received", received, "B");
	if (protocol == NETWORK_UDP)
		labd_real(&markers, "lost", 100 * ((double)sent - received) / sent, "%");
	dprintf(control, "received %" PRIu64 "\n", received);
	return 0;
}
