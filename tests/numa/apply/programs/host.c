/* host LIBRARY: loads library.c as a plug-in, and fills what it allocates. */
#include <dlfcn.h>
#include <string.h>

int main(int count, char **words) {
    void *library = count > 1 ? dlopen(words[1], RTLD_NOW) : NULL;
    double *(*from_library)(size_t) = library ? dlsym(library, "from_library") : NULL;
    return !from_library || !memset(from_library(1 << 20), 1, 1 << 20);
}
