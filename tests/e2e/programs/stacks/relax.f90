! Computes NaNs in an OpenMP region until it is ended.
module heat
contains
  subroutine relax(u, v)
    real(8), contiguous :: u(:, :), v(:, :)
    integer :: j
    !$omp parallel do
    do j = 2, size(u, 2) - 1
      v(:, j) = u(:, j) / (u(:, j - 1) + u(:, j + 1)) ! relax
    end do
  end subroutine
end module

program diffuse
  use heat
  real(8), allocatable :: u(:, :), v(:, :)
  allocate(u(400, 400), v(400, 400))
  u = command_argument_count()
  u = u / u
  v = u
  do
    call relax(u, v)
    call relax(v, u)
  end do
end program
