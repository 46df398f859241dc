/* A program that is hard on a library: it ignores SIGCHLD, is interrupted all the time, dies of
 * SIGPIPE, passes NULL and has no standard input. It is built with LeakSanitizer. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <poll.h>
#include <rmgr.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static void do_nothing(int number) {
    (void)number;
}

static int is(const char* text, const char* wanted) {
    return text != NULL && strcmp(text, wanted) == 0;
}

static int open_descriptors(void) {
    int count = 0;
    DIR* folder = opendir("/proc/self/fd");
    while (readdir(folder) != NULL) ++count;
    closedir(folder);
    return count;
}

static void describe_signals(char* text) {
    char line[256];
    FILE* status = fopen("/proc/self/status", "r");
    for (*text = '\0'; fgets(line, sizeof line, status) != NULL;) {
        if (strstr(line, "SigIgn") || strstr(line, "SigCgt") || strstr(line, "Threads")) {
            strcat(text, line);
        }
    }
    fclose(status);
}

static void values_are_read_by_path(rmgr_client* client) {
    const char* command[] = {"sh", "-c", "exit 3", NULL};
    const int64_t id = rmgr_submit(client, command, (const char*[]){"cpu-time=90s", NULL});
    assert(rmgr_wait(client, id, NULL, -1) == 0 && rmgr_error_code(client) == NULL);
    rmgr_value* job = rmgr_show(client, id, NULL);
    assert(is(rmgr_text(job, "command.2"), "exit 3") && rmgr_size(job, "command") == 3);
    assert(is(rmgr_text(rmgr_at(job, "command", 0), ""), "sh") && !rmgr_at(job, "command", 3));
    assert(rmgr_integer(job, "exit_code") == 3 && rmgr_integer(job, "default_log") == 1);
    assert(rmgr_number(job, "request.cpus") == 1 && rmgr_number(job, "name") == -1);
    assert(rmgr_integer(job, "signal") == -1 && !rmgr_text(job, "id") && !rmgr_json(job, "no"));
    assert(!rmgr_text(job, "command.3") && !rmgr_text(job, "command.1x") &&
           !rmgr_text(job, "id.a"));
    char* json = rmgr_json(job, "command");
    assert(is(json, "[\"sh\",\"-c\",\"exit 3\"]"));
    free(json);
    rmgr_free(job);
}

static void mistakes_are_errors(rmgr_client* client) {
    assert(rmgr_submit(client, NULL, NULL) == -1 && is(rmgr_error_code(client), "usage"));
    assert(rmgr_submit(client, NULL, (const char*[]){"--hold", NULL}) == -1);
    assert(strstr(rmgr_error_message(client), "starts with a dash"));
    assert(rmgr_submit_many(client, 1, NULL, NULL, NULL, NULL) == -1);
    assert(!rmgr_next_event(client, 0, NULL, 0) && !rmgr_receive(client, 0));
    assert(!rmgr_request(client, "[", -1) && rmgr_send(client, NULL) == -1);
    assert(!rmgr_request(client, "{}", -1) && is(rmgr_error_code(client), "usage"));
    assert(rmgr_cancel(client, 1, "\xff\"") == -1 && is(rmgr_error_code(client), "usage"));
    assert(rmgr_wait(NULL, 1, NULL, 0) == -1 && rmgr_error_code(NULL) != NULL);
    assert(!rmgr_text(NULL, NULL) && rmgr_size(NULL, "a") == 0);
    rmgr_free(NULL);
    rmgr_close(NULL);

    rmgr_client* failed = rmgr_connect("");
    assert(strstr(rmgr_error_message(failed), "--instance"));
    assert(!rmgr_resources(failed) && strstr(rmgr_error_message(failed), "--instance"));
    rmgr_close(failed);
}

/* Far more than the sockets hold, sent before any reply is read. */
static void the_bare_protocol_is_pipelined_and_polled(rmgr_client* client) {
    enum { requests = 5000 };
    for (int tag = 0; tag < requests; ++tag) {
        char request[256];
        sprintf(request, "{\"op\": \"show\",\n\"id\": 1, \"tag\": %d}", tag);
        assert(rmgr_send(client, request) == 0);
    }
    assert(rmgr_cancel(client, 1, NULL) == 0);
    for (int64_t sum = 0; sum != requests * (requests - 1) / 2;) {
        rmgr_value* reply = rmgr_receive(client, 0);
        if (reply == NULL) {
            assert(is(rmgr_error_code(client), "timeout"));
            poll(&(struct pollfd){.fd = rmgr_fd(client), .events = POLLIN}, 1, -1);
            continue;
        }
        assert(rmgr_integer(reply, "result.id") == 1);
        sum += rmgr_integer(reply, "tag");
        rmgr_free(reply);
    }
}

static void a_dead_broker_raises_no_sigpipe(rmgr_client* client) {
    rmgr_value* status = rmgr_request(client, "{\"op\": \"status\"}", -1);
    const int64_t broker = rmgr_integer(status, "broker_pid");
    assert(broker > 0 && kill((pid_t)broker, SIGKILL) == 0);
    rmgr_free(status);
    struct pollfd hangup = {.fd = rmgr_fd(client)};
    while (poll(&hangup, 1, -1) != 1) continue;
    /* Its listening socket may be closed a moment after our connection. */
    struct pollfd ended = {.fd = (int)syscall(SYS_pidfd_open, (pid_t)broker, 0), .events = POLLIN};
    while (ended.fd >= 0 && poll(&ended, 1, -1) != 1) continue;
    if (ended.fd >= 0) close(ended.fd);

    assert(rmgr_send(client, "{\"op\": \"status\"}") == 0);
    assert(!rmgr_receive(client, -1) && is(rmgr_error_code(client), "unreachable"));
    assert(rmgr_send(client, "{\"op\": \"status\"}") == 0);
    status = rmgr_receive(client, -1);
    assert(rmgr_integer(status, "result.broker_pid") > 0);
    rmgr_free(status);
}

int main(void) {
    close(STDIN_FILENO);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_DFL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    char signals_before[1024];
    char signals_after[1024];
    describe_signals(signals_before);
    const int descriptors = open_descriptors();

    rmgr_client* client = rmgr_connect(NULL);
    assert(rmgr_error_code(client) == NULL);
    values_are_read_by_path(client);
    mistakes_are_errors(client);
    the_bare_protocol_is_pipelined_and_polled(client);
    a_dead_broker_raises_no_sigpipe(client);
    int64_t cursor = 0;
    rmgr_free(rmgr_next_event(client, 0, &cursor, -1));
    describe_signals(signals_after);
    rmgr_close(client);

    assert(cursor == 1 && is(signals_after, signals_before) && open_descriptors() == descriptors);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    signal(SIGCHLD, SIG_DFL);
    printf("rmgr %s\n", rmgr_version());
    return 0;
}
