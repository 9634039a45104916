! Every way to get memory in Fortran.
module grids
  use iso_c_binding
  implicit none
  integer, parameter :: rows = 512, columns = PAGES
  real(8) :: in_module(rows, columns)
  interface
    subroutine count_column(column, near, total) bind(c)
      import
      real(c_double) :: column(*)
      integer(c_long) :: near, total
    end subroutine
  end interface
contains
  subroutine work(name, grid)
    character(*), intent(in) :: name
    real(8), intent(inout) :: grid(rows, columns)
    integer(c_long) :: near, total
    integer :: column
    grid = 0
    near = 0
    total = 0
    !$omp parallel do schedule(static) reduction(+:near, total)
    do column = 1, columns
      grid(::4, column) = grid(::4, column) + column
      call count_column(grid(1, column), near, total)
    end do
    write (0, '(a, ": ", i0, " of ", i0, " pages are on the node of the thread")') name, near, total
    print *, grid(1, columns)
  end subroutine
end module

program kinds
  use grids
  implicit none
  real(8), allocatable :: grid(:, :), assigned(:, :)
  real(8) :: in_common(rows, columns)
  common /shared/ in_common
  allocate (grid(rows, columns))
  call work("allocate", grid)
  allocate (assigned, mold=grid)
  call work("mold", assigned)
  call work("module", in_module)
  call work("common", in_common)
end program
