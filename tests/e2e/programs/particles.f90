! particles CASE: atoms that attract and repel each other, for five minutes.
program particles
  implicit none
  integer, parameter :: n = 400
  real :: x(n), y(n), vx(n) = 0, vy(n) = 0, pull(n), seconds = 0
  character(16) :: name
  integer :: i, brief, step = 0

  call get_command_argument(1, name)
  call get_environment_variable('BRIEF', length=brief)
  x = [(1.12 * mod(i, 20), i = 0, n - 1)]
  y = [(1.12 * floor(i / 20.0), i = 0, n - 1)]
  if (name == 'overlap') x(2) = x(1)
  do while (seconds < 300 .and. (brief == 0 .or. step < 300))
    step = step + 1
    do i = 1, n
      pull = 1 / ((x(i) - x)**2 + (y(i) - y)**2)
      pull(i) = 0
      pull = pull**4 * (48 * pull**3 - 24)
      vx(i) = vx(i) + 0.001 * sum(pull * (x(i) - x))
      vy(i) = vy(i) + 0.001 * sum(pull * (y(i) - y))
    end do
    x = x + 0.001 * vx
    y = y + 0.001 * vy
    call cpu_time(seconds)
  end do
  print *, x
end program
