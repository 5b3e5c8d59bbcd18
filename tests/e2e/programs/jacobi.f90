! Jacobi sweeps over a grid with one 0/0 in it, for five minutes. A cell is made from its four
! neighbours and not from itself, so the NaN spreads as a checkerboard, which flips with each sweep.
program jacobi
  implicit none
  integer, parameter :: n = 120
  real(8) :: u(n, n), seconds
  integer :: sweep

  call random_number(u)
  seconds = min(u(1, 1), 0d0)
  u(50, 60) = seconds / seconds
  do while (seconds < 300)
    do sweep = 1, 100
      u(2:n-1, 2:n-1) = 0.25d0 * (u(1:n-2, 2:n-1) + u(3:n, 2:n-1) + u(2:n-1, 1:n-2) + u(2:n-1, 3:n))
    end do
    call cpu_time(seconds)
  end do
  print *, sum(u)
end program
