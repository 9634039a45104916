#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Room for the name of any of our files or notes. */
enum { NAME_BYTES = 96 };

static char folder[PATH_MAX - NAME_BYTES];
static mode_t file_permissions;
static pid_t owner;

static int open_in(const char *parent, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", parent, name) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, file_permissions);
}

static void note_in(const char *parent, const char *name) {
    struct shield shield;
    shield_raise(&shield);
    int descriptor = open_in(parent, name);
    if (descriptor >= 0)
        close(descriptor);
    shield_lower(&shield);
}

static void note_error_in(const char *parent, const char *name, int error) {
    char note[NAME_BYTES];
    snprintf(note, sizeof note, "error-%d-%s", error, name);
    note_in(parent, note);
}

void folder_note(const char *name) {
    if (getpid() == owner)
        note_in(folder, name);
}

void folder_note_error(const char *name, int error) {
    if (getpid() == owner)
        note_error_in(folder, name, error);
}

void folder_remove_note(const char *name) {
    int error = errno;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (getpid() == owner)
        unlink(path);
    errno = error;
}

int folder_make(const char *root, const char *name, mode_t permissions) {
    struct shield shield;
    shield_raise(&shield);
    file_permissions = permissions & 0666;
    int error = 0;
    if (snprintf(folder, sizeof folder, "%s/%s", root, name) >= (int)sizeof folder)
        error = ENAMETOOLONG;
    else if (mkdir(folder, permissions))
        error = errno;
    owner = error ? 0 : getpid();
    if (error && error != EEXIST)
        note_error_in(root, name, error);
    shield_lower(&shield);
    return error;
}

/* Writing past RLIMIT_FSIZE raises SIGXFSZ. The program may lower the limit at any time, so it is read each time. */
static bool is_past_size_limit(off_t end) {
    struct rlimit limit;
    return !getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)end > limit.rlim_cur;
}

/* A store into a mapped file raises SIGBUS if the disk is full, so the blocks are claimed first. Returns an errno. */
static int claim_blocks(int descriptor, off_t offset, size_t size) {
    if (is_past_size_limit(offset + size))
        return EFBIG;
    int error = EINTR;
    while (error == EINTR)
        error = posix_fallocate(descriptor, offset, size);
    return error;
}

static void *map_claimed(int descriptor, off_t offset, size_t size) {
    errno = claim_blocks(descriptor, offset, size);
    if (errno)
        return NULL;
    size_t into_page = offset % getpagesize();
    char *page = own_mapping(into_page + size, MAP_SHARED, descriptor, offset - into_page);
    if (!page)
        return NULL;
    return page + into_page;
}

void *folder_map(const char *name, off_t offset, size_t size) {
    struct shield shield;
    shield_raise(&shield);
    void *start = NULL;
    int descriptor = open_in(folder, name);
    if (descriptor >= 0)
        start = map_claimed(descriptor, offset, size);
    if (!start)
        folder_note_error(name, errno);
    if (descriptor >= 0)
        close(descriptor);
    shield_lower(&shield);
    return start;
}

bool folder_open(struct file *file, const char *name) {
    struct shield shield;
    shield_raise(&shield);
    *file = (struct file){.name = name, .descriptor = open_in(folder, name)};
    if (file->descriptor < 0)
        folder_note_error(name, errno);
    shield_lower(&shield);
    return file->descriptor >= 0;
}

/* Returns 0 or an errno. After a short write, the next one tells the cause. */
static int write_all(int descriptor, const char *data, size_t size, off_t offset) {
    if (is_past_size_limit(offset + size))
        return EFBIG;
    size_t done = 0;
    while (done < size) {
        ssize_t written = pwrite(descriptor, data + done, size - done, offset + done);
        if (written > 0)
            done += written;
        else if (written == 0)
            return EIO;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

bool folder_write(struct file *file, const void *data, size_t size, off_t offset) {
    struct shield shield;
    shield_raise(&shield);
    int error = write_all(file->descriptor, data, size, offset);
    if (error && error != EFAULT && !file->failed) {
        file->failed = true;
        folder_note_error(file->name, error);
    }
    shield_lower(&shield);
    return !error;
}
