! Fortran programs that fail as real ones do. See failures.py.
program failures
  implicit none
  integer, parameter :: n = 120
  real(8) :: field(n, n)
  character(40) :: name

  call get_command_argument(1, name)
  call random_number(field)
  field = field + 1
  call relax(field, 0.4)
  select case (name)
  case ('negative_pressure')
    call sound_speed(field)
  case ('dry_cell')
    call velocity(field)
  case ('zero_pivot')
    call eliminate(field)
  end select
  call relax(field, 2.5)
  print *, sum(field)

contains

  subroutine relax(u, seconds)
    real(8), intent(inout) :: u(n, n)
    real, intent(in) :: seconds
    real :: began, now
    integer :: sweep

    call cpu_time(began)
    now = began
    do while (now < began + seconds)
      do sweep = 1, 100
        u(2:n-1, 2:n-1) = 0.25d0 * (u(1:n-2, 2:n-1) + u(3:n, 2:n-1) + u(2:n-1, 1:n-2) + u(2:n-1, 3:n))
      end do
      call cpu_time(now)
    end do
  end subroutine

  subroutine sound_speed(energy)
    real(8), intent(inout) :: energy(n, n)
    real(8) :: pressure(n, n)

    pressure = 0.4d0 * energy
    pressure(40, 40) = pressure(40, 40) - 2
    energy = energy + sqrt(1.4d0 * pressure) ! origin: negative_pressure
  end subroutine

  subroutine velocity(depth)
    real(8), intent(inout) :: depth(n, n)
    real(8) :: momentum(n, n)
    integer :: i, j

    depth(50, 100) = 0
    momentum = 0.3d0 * depth
    !$omp parallel do private(i) num_threads(2)
    do j = 1, n
      do i = 1, n
        momentum(i, j) = momentum(i, j) / depth(i, j) ! origin: dry_cell
      end do
    end do
    depth = depth + momentum
  end subroutine

  subroutine eliminate(a)
    real(8), intent(inout) :: a(n, n)
    integer :: j

    a(:, 2) = a(:, 1)
    a(2:, 2) = a(2:, 2) - a(2:, 1) * (a(1, 2) / a(1, 1))
    a(3:, 2) = a(3:, 2) / a(2, 2) ! origin: zero_pivot
    do j = 3, n
      a(3:, j) = a(3:, j) - a(3:, 2) * a(2, j)
    end do
  end subroutine
end program
