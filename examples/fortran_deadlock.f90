! Each rank of a ring receives before it sends.
!
!   mpifort -g fortran_deadlock.f90 -o fortran_deadlock
!   mvdiag run mpiexec -n 4 ./fortran_deadlock
module halo
    use mpi_f08
    implicit none
contains
    subroutine exchange(field)
        real, intent(inout) :: field(0:)
        integer :: rank, ranks, last
        call MPI_Comm_rank(MPI_COMM_WORLD, rank)
        call MPI_Comm_size(MPI_COMM_WORLD, ranks)
        last = ubound(field, 1)
        associate (left => modulo(rank - 1, ranks), right => modulo(rank + 1, ranks))
            call MPI_Recv(field(0), 1, MPI_REAL, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
            call MPI_Send(field(last), 1, MPI_REAL, right, 0, MPI_COMM_WORLD)
        end associate
    end subroutine
end module

program ring
    use halo
    implicit none
    real :: field(0:100) = 1
    call MPI_Init()
    call exchange(field)
    call MPI_Finalize()
end program
