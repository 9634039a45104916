/* The folder into which this process records. Whatever happens to the disk, the program goes on.
 *
 * Nothing here prints. What Python should report is left as an empty file, which needs no block of the disk and passes
 * any limit on file size:
 *
 *   error-28-counts   Writing `counts` failed with errno 28. If the folder itself could not be made, this note lies
 *                     beside it and ends in the folder's name.
 *   exec              The process replaced its program, which is why it never reached its exit handlers (exec.c).
 *
 * A forked child still has its parent's folder and mappings. It must stop recording, or call folder_make and then
 * journal_begin again. No function here changes errno.
 */
#pragma once
#include "base/support.h"

#include <sys/types.h>

/* Makes root/name and records there from now on. Its files get `permissions` too, without the right to execute.
 * Returns 0 or an errno. EEXIST leaves no note, so that the caller may try another name. */
int folder_make(const char *root, const char *name, mode_t permissions);

/* Maps `size` bytes of a file from any offset, for good, and makes or extends the file as needed. No descriptor stays
 * open for the program to close or to count. Returns NULL, with a note, if there is no room. */
void *folder_map(const char *name, off_t offset, size_t size);

/* A file for data that is not mapped. It holds a descriptor, which is closed on exec. */
struct file {
    const char *name;
    int descriptor;
    bool failed; /* Its error has been noted. */
};
bool folder_open(struct file *file, const char *name);
/* Writes all of the data or returns false. Data that cannot be read, as on a GPU, fails with no crash and no note. */
bool folder_write(struct file *file, const void *data, size_t size, off_t offset);

/* Leaves an empty file of this name, or takes it back. Both do nothing in a process that made no folder itself. */
void folder_note(const char *name);
void folder_remove_note(const char *name);
/* Leaves the note that `name` could not be written. */
void folder_note_error(const char *name, int error);
