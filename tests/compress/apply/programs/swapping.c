#include "field.h"

int main(void) {
    MPI_Init(NULL, NULL);
    swap_in_pair(WORLD);
    MPI_Finalize();
    return 0;
}
