! For two ranks. -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08 chooses the binding. In each step, each rank sends the other one
! message in each of the seven routines. A wrong value or count stops the job.
#if defined(USE_MPI_F08)
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#endif
program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if defined(MPIF_H)
  include 'mpif.h'
#endif
  integer, parameter :: n = 2000, steps = 4
  double precision, asynchronous :: out(n), in(2 * n)
  integer :: rank, peer, step, error
  HANDLE(MPI_Request) :: requests(2)
  STATUS(status)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  peer = 1 - rank
  do step = 1, steps
    out = field(rank)
    call wait_for_any
    call probe_and_start
    call match
    call replace_complex_numbers
    call broadcast_integers
    call gather_in_place
    call exchange_with_all
  end do
  call MPI_Finalize(error)

contains

  function field(owner)
    integer, intent(in) :: owner
    double precision :: field(n)
    integer :: index
    field = [(owner + index / 8 + step / 1024d0, index = 1, n)]
  end function

  subroutine check_received
    integer :: count
    call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
    if (count /= n) error stop 'wrong count'
    if (any(in(:n) /= field(peer)) .or. any(in(n + 1:) /= -1)) error stop 'wrong values'
  end subroutine

  subroutine begin_send
    in = -1
    call MPI_Isend(out, n, MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, requests(1), error)
  end subroutine

  subroutine wait_for_any
    integer :: index
    call begin_send
    call MPI_Irecv(in, 2 * n, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitany(1, requests(2:), index, status, error)
    call check_received
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  end subroutine

  subroutine probe_and_start
    call begin_send
    call MPI_Probe(peer, 0, MPI_COMM_WORLD, status, error)
    call MPI_Recv_init(in, 2 * n, MPI_DOUBLE_PRECISION, peer, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_Start(requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call check_received
    call MPI_Request_free(requests(2), error)
  end subroutine

  subroutine match
    HANDLE(MPI_Message) :: message
    call begin_send
    call MPI_Mprobe(peer, 0, MPI_COMM_WORLD, message, MPI_STATUS_IGNORE, error)
    call MPI_Mrecv(in, 2 * n, MPI_DOUBLE_PRECISION, message, status, error)
    call check_received
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  end subroutine

  subroutine replace_complex_numbers
    complex(kind(1d0)) :: waves(n)
    waves = cmplx(out, rank, kind(1d0))
    call MPI_Sendrecv_replace(waves, n, MPI_DOUBLE_COMPLEX, peer, 0, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    if (any(waves /= cmplx(field(peer), peer, kind(1d0)))) error stop 'wrong complex numbers'
  end subroutine

  subroutine broadcast_integers
    integer :: numbers(n), root
    do root = 0, 1
      numbers = int(out)
      call MPI_Bcast(numbers, n, MPI_INTEGER, root, MPI_COMM_WORLD, error)
      if (any(numbers /= int(field(root)))) error stop 'wrong broadcast'
    end do
  end subroutine

  subroutine gather_in_place
    in = [out, out]
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, n, MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error)
    if (any(in /= [field(0), field(1)])) error stop 'wrong gathering'
  end subroutine

  subroutine exchange_with_all
    real :: parts(2 * n), received(2 * n)
    parts = real([out, out])
    call MPI_Alltoallv(parts, [n, n], [0, n], MPI_REAL, received, [n, n], [n, 0], MPI_REAL, MPI_COMM_WORLD, error)
    if (any(received /= real([field(1), field(0)]))) error stop 'wrong exchange'
  end subroutine
end program
