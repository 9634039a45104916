#include "where.h"

void count_column(const double *column, long *near, long *all) {
    count_pages(column, 4096, near, all);
}
