/* Preloaded into a shell, it hands each use of the emulated kernel's files to kernel.py, and waits for its answer.
 * FOLDER, a macro, holds that tree and the socket. So no mount is needed, and no privilege. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static const struct sockaddr_un kernel = {AF_UNIX, FOLDER "/socket"};

/* The answer is one byte: 0, or an errno. */
static int ask(int line, const void *text, size_t size)
{
    unsigned char answer = EIO;
    if (send(line, text, size, MSG_NOSIGNAL) >= 0)
        while (recv(line, &answer, 1, 0) < 0 && errno == EINTR)
            ;
    errno = answer;
    return answer ? -1 : 0;
}

int open(const char *path, int flags, ...)
{
    char here[PATH_MAX] = "", request[2 * PATH_MAX + 4];
    int writes = (flags & O_ACCMODE) != O_RDONLY;
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);

    if (path[0] != '/' && getcwd(here, sizeof here - 1))
        strcat(here, "/");
    snprintf(request, sizeof request, "%c%s%s", writes ? 'w' : 'r', here, path);
    if (!strncmp(request + 1, FOLDER "/sys/", strlen(FOLDER "/sys/"))) {
        int line = socket(AF_UNIX, SOCK_SEQPACKET, 0);
        int failed = connect(line, (const struct sockaddr *)&kernel, sizeof kernel) || ask(line, request, strlen(request));
        if (writes && !failed)
            return line;
        int cause = errno;
        close(line);
        errno = cause;
        if (failed)
            return -1;
    }
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

ssize_t write(int file, const void *text, size_t size)
{
    struct sockaddr_un peer = {0};
    socklen_t room = sizeof peer;
    if (!getpeername(file, (struct sockaddr *)&peer, &room) && !strcmp(peer.sun_path, kernel.sun_path))
        return ask(file, text, size) ? -1 : (ssize_t)size;
    return syscall(SYS_write, file, text, size);
}
