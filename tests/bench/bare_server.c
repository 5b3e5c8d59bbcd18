/* bare_server PORT FILE: answers every request on loopback with the file's bytes. This is the least
 * that a scrape through libmicrohttpd can cost. */
#include <vecmond/file.h>

#include <arpa/inet.h>
#include <microhttpd.h>

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **request)
{
	(void)url, (void)method, (void)version, (void)upload, (void)upload_size;
	/* An answer on the first call would close the connection. */
	if (!*request) {
		*request = response;
		return MHD_YES;
	}
	return MHD_queue_response(connection, MHD_HTTP_OK, response);
}

int main(int argc, char *argv[])
{
	char *body;
	size_t size;

	if (argc != 3 || file_read(argv[2], SIZE_MAX, &body, &size) < 0) {
		fputs("Usage: bare_server PORT FILE\n", stderr);
		return 2;
	}
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(atoi(argv[1])),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, body, MHD_RESPMEM_PERSISTENT);

	if (!response ||
	    !MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, response,
			      MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END))
		return 1;
	pause();
	return 0;
}
