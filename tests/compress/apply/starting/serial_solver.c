/* A solver's serial build, with a stand-in of its own for the one call of MPI's that it makes. */
int MPI_Bcast(int *values, int count, int type, int root, int comm) {
    *values = count + type + root + comm;
    return 0;
}

int solve(void) {
    int value = 0;
    MPI_Bcast(&value, 1, 20, 300, 4000);
    return value;
}
