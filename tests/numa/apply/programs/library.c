#include <stdlib.h>

double in_library[PAGES * 512];

double *from_library(size_t bytes) {
    double *values = malloc(bytes);
    if (!values)
        abort();
    return values;
}
