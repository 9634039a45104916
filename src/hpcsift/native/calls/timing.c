/* What happens before and after an MPI call: its site is counted, and it may end a step or begin a polling loop. */
#include "calls/calls.h"

#include "base/table.h"

#include <errno.h>
#include <stdio.h>

static const char *const NAMES[] = {
    "MPI_Init",
    "MPI_Init_thread",
    "MPI_Finalize",
#define CALL(Name, ...) "MPI_" #Name,
#include "calls/all.h"
#undef CALL
};

/* No rank completes one of these before all have begun it. A broadcast or a reduction lets some ranks run ahead. */
static const bool SYNCHRONISES[CALL_COUNT] = {
    [CALL_Barrier] = true,
    [CALL_Ibarrier] = true,
    [CALL_Allreduce] = true,
    [CALL_Iallreduce] = true,
    [CALL_Allgather] = true,
    [CALL_Iallgather] = true,
    [CALL_Allgatherv] = true,
    [CALL_Iallgatherv] = true,
    [CALL_Alltoall] = true,
    [CALL_Ialltoall] = true,
    [CALL_Alltoallv] = true,
    [CALL_Ialltoallv] = true,
    [CALL_Alltoallw] = true,
    [CALL_Ialltoallw] = true,
    [CALL_Reduce_scatter] = true,
    [CALL_Ireduce_scatter] = true,
    [CALL_Reduce_scatter_block] = true,
    [CALL_Ireduce_scatter_block] = true,
};

static const bool IS_TEST[CALL_COUNT] = {
    [CALL_Test] = true,     [CALL_Testall] = true, [CALL_Testany] = true,
    [CALL_Testsome] = true, [CALL_Iprobe] = true,  [CALL_Improbe] = true,
};

/* The thread that called MPI_Init. */
static struct recorder *stepping;
static int64_t queue_before_setup_ns;

/* The slot that has this site, or the free one where it belongs. The table is never full. */
static inline struct site *slot_of(struct thread *record, enum call call, uintptr_t address) {
    for (uint64_t slot = mixed(address + call);; slot++) {
        struct site *site = &record->sites[slot % SITE_SLOTS];
        if (!site->count || (site->address == address && site->call == call))
            return site;
    }
}

static struct site *add_site(struct recorder *self, struct site *site, enum call call, uintptr_t address) {
    if (!*process->call_names[CALL_COUNT - 1]) {
        for (int index = 0; index < CALL_COUNT; index++)
            snprintf(process->call_names[index], CALL_NAME_BYTES, "%s", NAMES[index]);
    }
    if (self->site_count < MAX_SITES) {
        self->site_count++;
    } else {
        address = 0;
        site = slot_of(self->record, call, address);
    }
    site->address = address;
    site->call = call;
    return site;
}

static inline void count_call(struct recorder *self, enum call call, uintptr_t caller) {
    struct thread *record = self->record;
    struct site *site = slot_of(record, call, caller);
    if (!site->count)
        site = add_site(self, site, call, caller);
    site->count++;
    self->site = site;
    record->call = call;
    record->call_address = caller;
}

static inline bool is_in_call(const struct recorder *self) {
    return self->record->state == IN_MPI || self->record->state == MPI_SETUP;
}

/* Fills in `pending`, and counts the call if it is to be timed. Returns the function to call. */
static inline void *enter(struct pending *pending, int slot, const char *name, uintptr_t caller) {
    bool is_real = true;
    void *hidden = LOAD(linked_definitions[slot]);
    if (!hidden)
        hidden = find_definition(slot, name, caller, &is_real);
    struct recorder *self = own_recorder();
    pending->call = (unsigned)slot / BINDING_COUNT;
    pending->is_timed = is_real && self && !is_in_call(self);
    pending->outer_function = running_function;
    running_function = hidden;
    if (pending->is_timed)
        count_call(self, pending->call, caller);
    return hidden;
}

/* The thread's recorder, if the call is timed. A child that was forked within the call has none. */
static inline struct recorder *leave(const struct pending *pending) {
    running_function = pending->outer_function;
    return pending->is_timed ? own_recorder() : NULL;
}

void *call_begin(struct pending *pending, int slot, const char *name, uintptr_t caller) {
    void *hidden = enter(pending, slot, name, caller);
    if (!pending->is_timed)
        return hidden;
    struct recorder *self = own;
    if (self->after_failed_test && IS_TEST[pending->call]) {
        self->site->wall_ns += change_state_after_failed_test(self);
    } else {
        self->after_failed_test = false;
        change_state(self, IN_MPI);
    }
    return hidden;
}

static void end_step(const struct recorder *self) {
    if (self == stepping)
        rank_step_end(self);
    else
        process->foreign_steps = 1;
}

static void note_test(struct recorder *self, enum call call, bool found_anything) {
    struct thread *record = self->record;
    self->after_failed_test = !found_anything;
    record->polling_call = call;
    if (found_anything)
        record->polling_since_ns = 0;
    else if (!record->polling_since_ns)
        record->polling_since_ns = record->since_ns;
}

static inline void end_call(struct recorder *self, enum call call, bool succeeded, word comm, word flag) {
    bool ends_step = SYNCHRONISES[call] && succeeded && is_over_all_ranks(comm);
    /* A jump within the call has ended it already. */
    if (self->record->state == IN_MPI)
        self->site->wall_ns += change_state(self, self->work_state);
    self->record->call = -1;
    if (ends_step)
        end_step(self);
    else if (IS_TEST[call] && succeeded)
        note_test(self, call, *(const int *)flag);
}

int call_end(const struct pending *pending, int error, word comm, word flag) {
    struct recorder *self = leave(pending);
    if (self)
        end_call(self, pending->call, !error, comm, flag);
    return error;
}

/* With mpi_f08 the error code is optional. A handle of that binding holds the integer of the older ones. */
void fortran_call_end(const struct pending *pending, const int *error, const int *comm, word flag) {
    struct recorder *self = leave(pending);
    if (!self)
        return;
    enum call call = pending->call;
    bool needs_outcome = SYNCHRONISES[call] || IS_TEST[call];
    bool succeeded = needs_outcome && (!error || !*error);
    end_call(self, call, succeeded, succeeded && SYNCHRONISES[call] ? comm_from_fortran(*comm) : 0, flag);
}

/* The thread's waits for a core that `preempted_ns` does not hold. */
static int64_t unexplained_queue_ns(const struct thread *record) {
    struct shield shield;
    shield_raise(&shield);
    int64_t queue_ns = sight_thread(record->tid).queue_ns;
    shield_lower(&shield);
    return queue_ns - record->totals.preempted_ns[MPI_SETUP];
}

/* MPI_Init sleeps so often that it would seem to have had most of the run's waits for a core. So its own are measured.
 */
static void book_queue_of_setup(struct thread *record) {
    struct totals *totals = &record->totals;
    int64_t queue_ns = unexplained_queue_ns(record) - queue_before_setup_ns;
    if (queue_ns > totals->slept_ns[MPI_SETUP])
        queue_ns = totals->slept_ns[MPI_SETUP];
    if (queue_ns > 0) {
        totals->slept_ns[MPI_SETUP] -= queue_ns;
        totals->preempted_ns[MPI_SETUP] += queue_ns;
    }
}

void *setup_begin(struct pending *pending, int slot, const char *name, uintptr_t caller) {
    process_begin();
    void *hidden = enter(pending, slot, name, caller);
    if (!pending->is_timed)
        return hidden;
    struct recorder *self = own;
    change_state_and_settle(self, MPI_SETUP);
    queue_before_setup_ns = unexplained_queue_ns(self->record);
    if (pending->call == CALL_Finalize && process->init_ns && !process->finalize_ns) {
        end_step(self);
        process->at_finalize = stepping->record->totals;
        STORE(process->finalize_ns, self->record->since_ns);
        survey_write((uintptr_t)hidden);
    }
    return hidden;
}

void setup_end(const struct pending *pending, uintptr_t in_mpi) {
    struct recorder *self = leave(pending);
    if (!self)
        return;
    int error = errno;
    bool has_started = pending->call != CALL_Finalize && !process->init_ns && world_find(in_mpi);
    errno = error;
    self->site->wall_ns += change_state_and_settle(self, self->work_state);
    book_queue_of_setup(self->record);
    self->record->call = -1;
    if (has_started) {
        stepping = self;
        process->mpi_thread = self->number;
        process->at_init = self->record->totals;
        rank_steps_begin(self);
        STORE(process->init_ns, self->record->since_ns);
    }
}
