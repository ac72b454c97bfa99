/* Sessions, with and without the world model. Needs 3 ranks. */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/errors_returned.h"

static MPI_Session open_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

static MPI_Comm comm_of(MPI_Session session, const char *set, const char *tag)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void use(MPI_Session session, const char *tag)
{
    int count = (unsigned char)tag[0];
    MPI_Comm comm = comm_of(session, "mpi://WORLD", tag);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(count, 3 * tag[0]);
    MPI_Comm_free(&comm);
}

static void *use_a_new_session(void *tag)
{
    MPI_Session session = open_session();
    use(session, tag);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
    return NULL;
}

static void check_world(int initialized, int finalized)
{
    int flag;
    MPI_Initialized(&flag);
    CHECK_EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    CHECK_EQUAL(flag, finalized);
}

static void sessions_come_before_during_and_after_the_world(void)
{
    use_a_new_session("before");
    MPI_Session lasting = open_session();
    check_world(0, 0);
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    CHECK_EQUAL(provided, MPI_THREAD_FUNNELED);
    use_a_new_session("during");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    check_world(1, 1);
    use(lasting, "lasting");
    MPI_Session_finalize(&lasting);
    use_a_new_session("after");
}

static void only_one_rank_of_the_world_has_a_session(void)
{
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Session session = rank == 1 ? open_session() : MPI_SESSION_NULL;
    MPI_Finalize();
    if (rank != 1)
        return;
    MPI_Comm comm = comm_of(session, "mpi://SELF", "alone");
    MPI_Comm_size(comm, &size);
    CHECK_EQUAL(size, 1);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void threads_open_the_first_sessions_at_once(void)
{
    char *tags[] = {"a", "b", "c"};
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
        CHECK_EQUAL(pthread_create(&threads[index], NULL, use_a_new_session, tags[index]), 0);
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
    check_world(0, 0);
}

static MPI_Session closed_at_exit;

static void close_at_exit(void)
{
    if (closed_at_exit)
        MPI_Session_finalize(&closed_at_exit);
}

static void a_child_may_exit_and_an_exit_handler_may_finalize(void)
{
    CHECK_EQUAL(atexit(close_at_exit), 0);
    use_a_new_session("first");
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    waitpid(child, &status, 0);
    CHECK_EQUAL(status, 0);
    closed_at_exit = open_session();
    use(closed_at_exit, "second");
}

static void groups_make_an_intercommunicator(void)
{
    MPI_Session session = open_session();
    MPI_Group all, first, rest;
    MPI_Comm inter, merged;
    int rank, place;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Group_incl(all, 1, (int[]){0}, &first);
    MPI_Group_incl(all, 2, (int[]){2, 1}, &rest);
    MPI_Intercomm_create_from_groups(rank ? rest : first, rank ? 1 : 0, rank ? first : rest,
                                     rank ? 0 : 1, "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                     &inter);
    MPI_Intercomm_merge(inter, rank == 0, &merged);
    MPI_Comm_rank(merged, &place);
    CHECK_EQUAL(place, 2 - rank);
    CHECK_REFUSED(MPI_Comm_remote_size(merged, &place), MPI_ERR_COMM, "intracommunicator");
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Session_finalize(&session);
}

static void check_value(MPI_Info info, const char *key, const char *expected)
{
    char text[64];
    int flag;
    MPI_Info_get(info, key, sizeof text - 1, text, &flag);
    CHECK(flag && strcmp(text, expected) == 0);
    MPI_Info_free(&info);
}

static void a_session_describes_itself_and_its_sets(void)
{
    MPI_Session session = open_session();
    MPI_Info info;
    char name[8];
    int count, size = sizeof name;
    MPI_Session_get_info(session, &info);
    check_value(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &size, name);
    CHECK(count == 2 && size == sizeof "mpi://SELF" && strcmp(name, "mpi://S") == 0);
    MPI_Session_get_pset_info(session, "mpi://WORLD", &info);
    check_value(info, "mpi_size", "3");
    MPI_Info_create_env(3, (char *[]){"program", "-x", "y"}, &info);
    check_value(info, "argv", "-x y");
    MPI_Session_finalize(&session);
}

static int blamed, calls;

static void note(int *handle, int *code, ...)
{
    (void)code;
    blamed = *handle;
    calls++;
}

static void errors_go_to_the_handler_given(void)
{
    MPI_Errhandler for_session, for_comm;
    MPI_Session session;
    MPI_Info info;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_create_errhandler(note, &for_session);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_REFUSED(MPI_Session_init(info, for_session, &session), MPI_ERR_INFO_VALUE, "\"many\"");
    CHECK(calls == 1 && blamed == MPI_SESSION_NULL);
    MPI_Session_init(MPI_INFO_NULL, for_session, &session);
    CHECK_REFUSED(MPI_Group_from_session_pset(session, "all", &group), MPI_ERR_ARG, "\"all\"");
    CHECK(calls == 2 && blamed == session);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    MPI_Comm_create_errhandler(note, &for_comm);
    CHECK_REFUSED(MPI_Session_set_errhandler(session, for_comm), MPI_ERR_ARG, "for a communicator");
    CHECK_REFUSED(MPI_Comm_create_from_group(MPI_GROUP_NULL, "", info, for_comm, &comm),
                  MPI_ERR_GROUP, "MPI_GROUP_NULL");
    CHECK(calls == 5 && blamed == MPI_COMM_NULL);
    MPI_Session_get_errhandler(session, &for_comm);
    CHECK_EQUAL(for_comm, for_session);
    MPI_Session_finalize(&session);
}

static void world_without_init(void)
{
    open_session();
    MPI_Barrier(MPI_COMM_WORLD);
}

static int use_the_world(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return rank;
}

static void the_first_session_comes_after_the_world(void)
{
    use_the_world();
    use_a_new_session("first");
    use_a_new_session("second");
    check_world(1, 1);
}

static void use_alone(void)
{
    int sum = 5;
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://SELF", "alone");
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, 5);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void one_rank_goes_on_to_a_session(void)
{
    if (use_the_world() == 0)
        use_alone();
}

static void only_some_have_had_a_session_before_the_world(void)
{
    const char *rank = getenv("PMI_RANK");
    if (!rank || strcmp(rank, "0") == 0)
        use_alone();
    use_the_world();
    if (rank)
        use_a_new_session("after");
}

/* The sender has nothing but its exit left to do when the receiver begins to read. */
static void a_freed_send_of_a_late_session_is_delivered(void)
{
    enum { LARGE = 1 << 20 };
    static char data[LARGE];
    int rank = use_the_world();
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://WORLD", "late");
    if (rank == 0) {
        MPI_Request request;
        data[LARGE - 1] = 7;
        MPI_Isend(data, LARGE, MPI_CHAR, 1, 0, comm, &request);
        MPI_Request_free(&request);
    } else if (rank == 1) {
        usleep(100000);
        MPI_Recv(data, LARGE, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(data[LARGE - 1], 7);
    }
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void a_late_session_is_left_open(void)
{
    use_the_world();
    open_session();
}

static void a_late_session_spawns(void)
{
    MPI_Comm inter;
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&inter);
    if (inter != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&inter);
        MPI_Finalize();
        return;
    }
    MPI_Finalize();
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://WORLD", "parents");
    MPI_Comm_spawn(program_invocation_name, (char *[]){(char *)__func__, NULL}, 2, MPI_INFO_NULL, 0,
                   comm, &inter, MPI_ERRCODES_IGNORE);
    MPI_Comm_remote_size(inter, &size);
    CHECK_EQUAL(size, 2);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void slow_after_the_world(void)
{
    int rank = use_the_world();
    while (rank == 2 && access("release", F_OK) != 0)
        usleep(20000);
    use_a_new_session("late");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(sessions_come_before_during_and_after_the_world),
        CASE(only_one_rank_of_the_world_has_a_session),
        CASE(threads_open_the_first_sessions_at_once),
        CASE(a_child_may_exit_and_an_exit_handler_may_finalize),
        CASE(groups_make_an_intercommunicator),
        CASE(a_session_describes_itself_and_its_sets),
        CASE(errors_go_to_the_handler_given),
        CASE(the_first_session_comes_after_the_world),
        CASE(one_rank_goes_on_to_a_session),
        CASE(only_some_have_had_a_session_before_the_world),
        CASE(a_freed_send_of_a_late_session_is_delivered),
        CASE(a_late_session_spawns),
        {"world_without_init", world_without_init},
        {"a_late_session_is_left_open", a_late_session_is_left_open},
        {"slow_after_the_world", slow_after_the_world},
    };
    RUN_CASE(cases, argv[argc - 1]);
    return 0;
}
