! on_purpose CASE: correct Fortran that makes NaNs or infinities on purpose, for five minutes.
program on_purpose
  implicit none
  integer, parameter :: n = 20000
  real(8) :: depth(n), flow(n), speed(n), drag(n), total, seconds
  character(24) :: name

  call get_command_argument(1, name)
  call random_number(depth)
  call random_number(flow)
  depth(:n / 2) = 0 ! Half of the coast is dry.
  flow = flow * depth
  total = 0
  seconds = 0
  do while (seconds < 300)
    select case (name)
    case ('dry-cells')
      call dry_cells()
    case default
      error stop 'no such case'
    end select
    call cpu_time(seconds)
  end do
  print *, total

contains

  ! Dry cells get 0/0, which goes through two more arrays before it is masked.
  subroutine dry_cells()
    speed = flow / depth
    drag = 0.003d0 * speed * speed + 0.1d0 * speed
    total = total + sum(drag, mask=depth > 0)
  end subroutine
end program
