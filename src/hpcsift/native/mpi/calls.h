/* The table of the MPI calls that are wrapped. Define CALL and then include this file, as often as needed.
 *
 *     CALL(Name, name, SIGNATURE, FORM, SINCE, COUNTS)
 *
 * Name       gives the C functions MPI_Name and PMPI_Name.
 * name       gives the Fortran ones: mpi_name_, and for mpi_f08 mpi_name_f08_ or mpi_name_f08ts_.
 * SIGNATURE  and FORM list the parameters, as SIGNATURE(P) FORM(P). See signatures.h.
 * SINCE      is MPI_3 for the calls that every MPI has, and MPI_4 for those that came with that standard.
 * COUNTS     is LARGE if MPI 4 also has MPI_Name_c, with large counts, and else PLAIN.
 *
 * MPI_Init, MPI_Init_thread and MPI_Finalize are not here, since a library starts and stops in them.
 */
// clang-format off

/* Point to point. */
CALL(Send,                      send,                      SEND,                 BLOCKING,        MPI_3, LARGE)
CALL(Isend,                     isend,                     SEND,                 IMMEDIATE,       MPI_3, LARGE)
CALL(Send_init,                 send_init,                 SEND,                 PERSISTENT,      MPI_3, LARGE)
CALL(Bsend,                     bsend,                     SEND,                 BLOCKING,        MPI_3, LARGE)
CALL(Ibsend,                    ibsend,                    SEND,                 IMMEDIATE,       MPI_3, LARGE)
CALL(Bsend_init,                bsend_init,                SEND,                 PERSISTENT,      MPI_3, LARGE)
CALL(Ssend,                     ssend,                     SEND,                 BLOCKING,        MPI_3, LARGE)
CALL(Issend,                    issend,                    SEND,                 IMMEDIATE,       MPI_3, LARGE)
CALL(Ssend_init,                ssend_init,                SEND,                 PERSISTENT,      MPI_3, LARGE)
CALL(Rsend,                     rsend,                     SEND,                 BLOCKING,        MPI_3, LARGE)
CALL(Irsend,                    irsend,                    SEND,                 IMMEDIATE,       MPI_3, LARGE)
CALL(Rsend_init,                rsend_init,                SEND,                 PERSISTENT,      MPI_3, LARGE)
CALL(Psend_init,                psend_init,                PARTITIONED_SEND,     PERSISTENT_INFO, MPI_4, PLAIN)
CALL(Sendrecv,                  sendrecv,                  EXCHANGE,             BLOCKING_STATUS, MPI_3, LARGE)
CALL(Isendrecv,                 isendrecv,                 EXCHANGE,             IMMEDIATE,       MPI_4, LARGE)
CALL(Sendrecv_replace,          sendrecv_replace,          REPLACE,              BLOCKING_STATUS, MPI_3, LARGE)
CALL(Isendrecv_replace,         isendrecv_replace,         REPLACE,              IMMEDIATE,       MPI_4, LARGE)
CALL(Recv,                      recv,                      RECEIVE,              BLOCKING_STATUS, MPI_3, LARGE)
CALL(Mrecv,                     mrecv,                     MATCHED_RECEIVE,      BLOCKING_STATUS, MPI_3, LARGE)
CALL(Probe,                     probe,                     PROBE,                BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Iprobe,                    iprobe,                    IPROBE,               BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Mprobe,                    mprobe,                    MPROBE,               BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Improbe,                   improbe,                   IMPROBE,              BLOCKING_STATUS, MPI_3, PLAIN)

/* Requests. */
CALL(Start,                     start,                     START,                BLOCKING,        MPI_3, PLAIN)
CALL(Startall,                  startall,                  START_ALL,            BLOCKING,        MPI_3, PLAIN)
CALL(Request_free,              request_free,              FREE_REQUEST,         BLOCKING,        MPI_3, PLAIN)
CALL(Wait,                      wait,                      WAIT,                 BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Waitall,                   waitall,                   WAIT_ALL,             BLOCKING,        MPI_3, PLAIN)
CALL(Waitany,                   waitany,                   WAIT_ANY,             BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Waitsome,                  waitsome,                  COMPLETE_SOME,        BLOCKING,        MPI_3, PLAIN)
CALL(Test,                      test,                      TEST,                 BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Testall,                   testall,                   TEST_ALL,             BLOCKING,        MPI_3, PLAIN)
CALL(Testany,                   testany,                   TEST_ANY,             BLOCKING_STATUS, MPI_3, PLAIN)
CALL(Testsome,                  testsome,                  COMPLETE_SOME,        BLOCKING,        MPI_3, PLAIN)

/* Collectives. */
CALL(Barrier,                   barrier,                   BARRIER,              BLOCKING,        MPI_3, PLAIN)
CALL(Bcast,                     bcast,                     BCAST,                BLOCKING,        MPI_3, LARGE)
CALL(Ibcast,                    ibcast,                    BCAST,                IMMEDIATE,       MPI_3, LARGE)
CALL(Bcast_init,                bcast_init,                BCAST,                PERSISTENT_INFO, MPI_4, LARGE)
CALL(Scatter,                   scatter,                   SCATTER,              BLOCKING,        MPI_3, LARGE)
CALL(Iscatter,                  iscatter,                  SCATTER,              IMMEDIATE,       MPI_3, LARGE)
CALL(Scatter_init,              scatter_init,              SCATTER,              PERSISTENT_INFO, MPI_4, LARGE)
CALL(Scatterv,                  scatterv,                  SCATTERV,             BLOCKING,        MPI_3, LARGE)
CALL(Iscatterv,                 iscatterv,                 SCATTERV,             IMMEDIATE,       MPI_3, LARGE)
CALL(Scatterv_init,             scatterv_init,             SCATTERV,             PERSISTENT_INFO, MPI_4, LARGE)
CALL(Gather,                    gather,                    GATHER,               BLOCKING,        MPI_3, LARGE)
CALL(Igather,                   igather,                   GATHER,               IMMEDIATE,       MPI_3, LARGE)
CALL(Gather_init,               gather_init,               GATHER,               PERSISTENT_INFO, MPI_4, LARGE)
CALL(Gatherv,                   gatherv,                   GATHERV,              BLOCKING,        MPI_3, LARGE)
CALL(Igatherv,                  igatherv,                  GATHERV,              IMMEDIATE,       MPI_3, LARGE)
CALL(Gatherv_init,              gatherv_init,              GATHERV,              PERSISTENT_INFO, MPI_4, LARGE)
CALL(Allgather,                 allgather,                 ALLGATHER,            BLOCKING,        MPI_3, LARGE)
CALL(Iallgather,                iallgather,                ALLGATHER,            IMMEDIATE,       MPI_3, LARGE)
CALL(Allgather_init,            allgather_init,            ALLGATHER,            PERSISTENT_INFO, MPI_4, LARGE)
CALL(Allgatherv,                allgatherv,                ALLGATHERV,           BLOCKING,        MPI_3, LARGE)
CALL(Iallgatherv,               iallgatherv,               ALLGATHERV,           IMMEDIATE,       MPI_3, LARGE)
CALL(Allgatherv_init,           allgatherv_init,           ALLGATHERV,           PERSISTENT_INFO, MPI_4, LARGE)
CALL(Alltoall,                  alltoall,                  ALLTOALL,             BLOCKING,        MPI_3, LARGE)
CALL(Ialltoall,                 ialltoall,                 ALLTOALL,             IMMEDIATE,       MPI_3, LARGE)
CALL(Alltoall_init,             alltoall_init,             ALLTOALL,             PERSISTENT_INFO, MPI_4, LARGE)
CALL(Alltoallv,                 alltoallv,                 ALLTOALLV,            BLOCKING,        MPI_3, LARGE)
CALL(Ialltoallv,                ialltoallv,                ALLTOALLV,            IMMEDIATE,       MPI_3, LARGE)
CALL(Alltoallv_init,            alltoallv_init,            ALLTOALLV,            PERSISTENT_INFO, MPI_4, LARGE)
CALL(Alltoallw,                 alltoallw,                 ALLTOALLW,            BLOCKING,        MPI_3, LARGE)
CALL(Ialltoallw,                ialltoallw,                ALLTOALLW,            IMMEDIATE,       MPI_3, LARGE)
CALL(Alltoallw_init,            alltoallw_init,            ALLTOALLW,            PERSISTENT_INFO, MPI_4, LARGE)

/* Reductions. */
CALL(Reduce,                    reduce,                    REDUCE,               BLOCKING,        MPI_3, LARGE)
CALL(Ireduce,                   ireduce,                   REDUCE,               IMMEDIATE,       MPI_3, LARGE)
CALL(Reduce_init,               reduce_init,               REDUCE,               PERSISTENT_INFO, MPI_4, LARGE)
CALL(Allreduce,                 allreduce,                 ALLREDUCE,            BLOCKING,        MPI_3, LARGE)
CALL(Iallreduce,                iallreduce,                ALLREDUCE,            IMMEDIATE,       MPI_3, LARGE)
CALL(Allreduce_init,            allreduce_init,            ALLREDUCE,            PERSISTENT_INFO, MPI_4, LARGE)
CALL(Scan,                      scan,                      SCAN,                 BLOCKING,        MPI_3, LARGE)
CALL(Iscan,                     iscan,                     SCAN,                 IMMEDIATE,       MPI_3, LARGE)
CALL(Scan_init,                 scan_init,                 SCAN,                 PERSISTENT_INFO, MPI_4, LARGE)
CALL(Exscan,                    exscan,                    SCAN,                 BLOCKING,        MPI_3, LARGE)
CALL(Iexscan,                   iexscan,                   SCAN,                 IMMEDIATE,       MPI_3, LARGE)
CALL(Exscan_init,               exscan_init,               SCAN,                 PERSISTENT_INFO, MPI_4, LARGE)
CALL(Reduce_scatter,            reduce_scatter,            REDUCE_SCATTER,       BLOCKING,        MPI_3, LARGE)
CALL(Ireduce_scatter,           ireduce_scatter,           REDUCE_SCATTER,       IMMEDIATE,       MPI_3, LARGE)
CALL(Reduce_scatter_init,       reduce_scatter_init,       REDUCE_SCATTER,       PERSISTENT_INFO, MPI_4, LARGE)
CALL(Reduce_scatter_block,      reduce_scatter_block,      REDUCE_SCATTER_BLOCK, BLOCKING,        MPI_3, LARGE)
CALL(Ireduce_scatter_block,     ireduce_scatter_block,     REDUCE_SCATTER_BLOCK, IMMEDIATE,       MPI_3, LARGE)
CALL(Reduce_scatter_block_init, reduce_scatter_block_init, REDUCE_SCATTER_BLOCK, PERSISTENT_INFO, MPI_4, LARGE)

/* Collectives among the neighbours in a topology. */
CALL(Neighbor_allgather,        neighbor_allgather,        NEIGHBOR_ALLGATHER,   BLOCKING,        MPI_3, LARGE)
CALL(Ineighbor_allgather,       ineighbor_allgather,       NEIGHBOR_ALLGATHER,   IMMEDIATE,       MPI_3, LARGE)
CALL(Neighbor_allgather_init,   neighbor_allgather_init,   NEIGHBOR_ALLGATHER,   PERSISTENT_INFO, MPI_4, LARGE)
CALL(Neighbor_allgatherv,       neighbor_allgatherv,       NEIGHBOR_ALLGATHERV,  BLOCKING,        MPI_3, LARGE)
CALL(Ineighbor_allgatherv,      ineighbor_allgatherv,      NEIGHBOR_ALLGATHERV,  IMMEDIATE,       MPI_3, LARGE)
CALL(Neighbor_allgatherv_init,  neighbor_allgatherv_init,  NEIGHBOR_ALLGATHERV,  PERSISTENT_INFO, MPI_4, LARGE)
CALL(Neighbor_alltoall,         neighbor_alltoall,         NEIGHBOR_ALLTOALL,    BLOCKING,        MPI_3, LARGE)
CALL(Ineighbor_alltoall,        ineighbor_alltoall,        NEIGHBOR_ALLTOALL,    IMMEDIATE,       MPI_3, LARGE)
CALL(Neighbor_alltoall_init,    neighbor_alltoall_init,    NEIGHBOR_ALLTOALL,    PERSISTENT_INFO, MPI_4, LARGE)
CALL(Neighbor_alltoallv,        neighbor_alltoallv,        NEIGHBOR_ALLTOALLV,   BLOCKING,        MPI_3, LARGE)
CALL(Ineighbor_alltoallv,       ineighbor_alltoallv,       NEIGHBOR_ALLTOALLV,   IMMEDIATE,       MPI_3, LARGE)
CALL(Neighbor_alltoallv_init,   neighbor_alltoallv_init,   NEIGHBOR_ALLTOALLV,   PERSISTENT_INFO, MPI_4, LARGE)
CALL(Neighbor_alltoallw,        neighbor_alltoallw,        NEIGHBOR_ALLTOALLW,   BLOCKING,        MPI_3, LARGE)
CALL(Ineighbor_alltoallw,       ineighbor_alltoallw,       NEIGHBOR_ALLTOALLW,   IMMEDIATE,       MPI_3, LARGE)
CALL(Neighbor_alltoallw_init,   neighbor_alltoallw_init,   NEIGHBOR_ALLTOALLW,   PERSISTENT_INFO, MPI_4, LARGE)

/* One-sided. */
CALL(Put,                       put,                       PUT,                  BLOCKING,        MPI_3, LARGE)
CALL(Rput,                      rput,                      PUT,                  IMMEDIATE,       MPI_3, LARGE)
CALL(Get,                       get,                       GET,                  BLOCKING,        MPI_3, LARGE)
CALL(Rget,                      rget,                      GET,                  IMMEDIATE,       MPI_3, LARGE)
CALL(Accumulate,                accumulate,                ACCUMULATE,           BLOCKING,        MPI_3, LARGE)
CALL(Raccumulate,               raccumulate,               ACCUMULATE,           IMMEDIATE,       MPI_3, LARGE)
CALL(Win_fence,                 win_fence,                 FENCE,                BLOCKING,        MPI_3, PLAIN)

// clang-format on
