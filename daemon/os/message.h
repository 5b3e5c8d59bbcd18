/* Messages with descriptors, on the socket between the collector and a child. */
#pragma once

#include <vecmond/base.h>

#include <sys/types.h>

#define MESSAGE_FDS_MAX 32

/* Sends one message with descriptors, never waiting. */
int message_send(int socket, const void *data, size_t size, const int fds[], size_t fd_count);

/* Receives one message, never waiting. fds has room for *fd_count descriptors, and *fd_count
 * becomes the number received. Returns the size, 0 at end-of-file, or -EMSGSIZE if data or
 * descriptors did not fit. */
ssize_t message_receive(int socket, void *data, size_t size, int fds[], size_t *fd_count);

/* Waits until there is a message or end-of-file. Returns -ETIMEDOUT. */
int message_wait(int socket, int seconds);
