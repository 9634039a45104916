! Two arrays that one subroutine allocates.
module making
  implicit none
contains
  subroutine make(array, length)
    real(8), allocatable, intent(out) :: array(:)
    integer, intent(in) :: length
    allocate (array(length)) ! in make
    array = 1
  end subroutine
end module

program callers
  use making
  implicit none
  real(8), allocatable :: first(:), second(:)
  call make(first, 32768)
  call make(second, 65536)
  print *, sum(first) + sum(second)
end program
