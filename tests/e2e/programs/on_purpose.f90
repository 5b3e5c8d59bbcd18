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
    case ('step-search')
      call step_search()
    case ('out-of-reach')
      call out_of_reach()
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

  ! Tries a time step at random, and keeps the longest with which the solution stays finite.
  subroutine step_search()
    real(8) :: step
    integer :: round

    call random_number(step)
    step = 0.75d0 * step
    speed(:2000) = flow(n - 1999:)
    do round = 1, 6000
      speed(2:1999) = speed(2:1999) + step * (speed(:1998) - 2 * speed(2:1999) + speed(3:2000))
    end do
    if (sum(abs(speed(:2000))) < 1d6) total = max(total, step)
  end subroutine

  ! Crossing a dry cell takes for ever. The times are kept, scaled and searched for the least.
  subroutine out_of_reach()
    if (total == 0) speed = 1 / depth
    drag = speed * (1.5d0 + flow) + seconds
    total = total + minval(drag)
  end subroutine
end program
