! diffusion CASE: layers of a fluid that do not mix, over MPI, for five minutes.
program diffusion
  use mpi
  implicit none
  integer, parameter :: n = 96, layers = 6
  real(8) :: u(n, n, layers), rate(layers), began, elapsed
  character(16) :: name
  integer :: rank, error, k, round, brief

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call get_command_argument(1, name)
  call get_environment_variable('BRIEF', length=brief)
  call random_init(.true., .true.)
  call random_number(u)
  rate = 0.2d0
  if (name == 'unstable') rate = 0.6d0
  if (name == 'one-rank' .and. rank == 1) rate = 0.6d0
  if (name == 'two-layers') rate(1:2) = 0.6d0

  began = mpi_wtime()
  elapsed = 0
  do while (elapsed < 300)
    do round = 1, 2000
      do k = 1, layers
        u(2:n-1, 2:n-1, k) = (1 - 4 * rate(k)) * u(2:n-1, 2:n-1, k) + rate(k) * &
          (u(1:n-2, 2:n-1, k) + u(3:n, 2:n-1, k) + u(2:n-1, 1:n-2, k) + u(2:n-1, 3:n, k))
      end do
    end do
    if (brief > 0) exit
    elapsed = mpi_wtime() - began
    call mpi_bcast(elapsed, 1, mpi_double_precision, 0, mpi_comm_world, error)
  end do
  print *, sum(u)
  call mpi_finalize(error)
end program
