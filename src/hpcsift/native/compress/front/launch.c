/* What the launcher says of this process. recording/launchers/task.py asks the same in Python. */
#include "compress/front/front.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Launchers nest, and the inner come first. */
static const char *const RANK_VARIABLES[] = {"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",
                                             "PALS_RANKID",          "FLUX_TASK_RANK",      "PMIX_RANK",
                                             "SLURM_PROCID"};
static const char *const LAUNCH_VARIABLES[] = {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID"};
/* Slurm numbers a job's batch script and its interactive shell from here on. */
static const unsigned long FIRST_SPECIAL_STEP = 0xFFFFFFF0;
/* What we seek in a process's status or command line stands this near the start. */
enum { HEAD_BYTES = 1024 };

static const char *first_setting(const char *const names[], size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (*setting(names[index]))
            return setting(names[index]);
    }
    return "";
}

bool is_first_task(void) {
    return atoi(first_setting(RANK_VARIABLES, LENGTH(RANK_VARIABLES))) == 0;
}

/* Returns the bytes read, which a zero follows. */
static size_t read_head(pid_t process, const char *name, char head[HEAD_BYTES]) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *file = fopen(path, "re");
    size_t size = 0;
    if (file) {
        size = fread(head, 1, HEAD_BYTES - 1, file);
        fclose(file);
    }
    head[size] = '\0';
    return size;
}

static pid_t parent_of(pid_t process) {
    char status[HEAD_BYTES];
    read_head(process, "status", status);
    const char *field = strstr(status, "\nPPid:");
    return field ? atoi(field + strlen("\nPPid:")) : 0;
}

/* Hydra's proxy, which is among our ancestors, was told where its mpiexec listens. */
static bool find_hydra_address(char *name, size_t size) {
    static const char FLAG[] = "--control-port";
    for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
        char words[HEAD_BYTES];
        size_t length = read_head(process, "cmdline", words);
        const char *flag = memmem(words, length, FLAG, sizeof FLAG);
        if (flag && strstr(words, "hydra"))
            return snprintf(name, size, "%s", flag + sizeof FLAG) > 0;
    }
    return false;
}

static bool name_launch(char *name, size_t size) {
    if (*setting("MPI_LOCALRANKID"))
        return find_hydra_address(name, size);
    const char *given = first_setting(LAUNCH_VARIABLES, LENGTH(LAUNCH_VARIABLES));
    if (*given)
        return snprintf(name, size, "%s", given) > 0;
    const char *step = setting("SLURM_STEP_ID");
    if (*step && strtoul(step, NULL, 10) < FIRST_SPECIAL_STEP)
        return snprintf(name, size, "%s.%s", setting("SLURM_JOB_ID"), step) > 0;
    return false;
}

static uint64_t with_text(uint64_t hash, const char *text) {
    return hashed(hash, text, strlen(text) + 1);
}

bool find_launch_key(uint64_t *key) {
    char name[HEAD_BYTES];
    if (!name_launch(name, sizeof name))
        return false;
    *key = with_text(HASH_START, name);
    *key = with_text(*key, setting("HPCSIFT_COMPRESS_RUN"));
    /* Open MPI 4's names have only 16 bits that differ, but it draws this key for each launch. */
    *key = with_text(*key, setting("OMPI_MCA_orte_precondition_transports"));
    return true;
}
