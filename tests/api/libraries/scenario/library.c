#include <rmgr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rmgr_client* client;

static void check(void) {
    if (rmgr_error_code(client) == NULL) return;
    fprintf(stderr, "%s; %s\n", rmgr_error_message(client), rmgr_error_hint(client));
    exit(1);
}

static void print_log(int64_t id, const char* task) {
    rmgr_value* record = rmgr_show(client, id, task);
    check();
    FILE* log = fopen(rmgr_text(record, "output"), "r");
    for (int byte; (byte = getc(log)) != EOF;) putchar(byte);
    fclose(log);
    rmgr_free(record);
}

int main(int count, char** arguments) {
    client = rmgr_connect(NULL);
    char shell[256];
    snprintf(shell, sizeof shell, "shell=%s", arguments[count - 1]);
    const char* options[] = {shell, "array=1-6", "max_running=1", NULL};
    const int64_t id = rmgr_submit(client, NULL, options);
    check();

    int64_t cursor = 0;
    for (int ended = 0; !ended;) {
        rmgr_value* event = rmgr_next_event(client, id, &cursor, -1);
        check();
        if (strcmp(rmgr_text(event, "event"), "started") == 0) {
            printf("task %d started\n", (int)rmgr_integer(event, "task"));
            if (rmgr_integer(event, "task") == 4) rmgr_cancel(client, id, "4-6");
            check();
        }
        ended = strcmp(rmgr_text(event, "state"), "cancelled") == 0;
        if (ended) printf("the job is %s\n", rmgr_text(event, "state"));
        rmgr_free(event);
    }
    if (rmgr_wait(client, id, NULL, -1) != 0 || rmgr_wait(client, id, "1-3", -1) != 1) return 1;

    rmgr_value* job = rmgr_show(client, id, NULL);
    printf("%.0f succeeded, %.0f cancelled\n", rmgr_number(job, "tasks.succeeded"),
           rmgr_number(job, "tasks.cancelled"));
    rmgr_free(job);
    print_log(id, "1");
    print_log(id, "2");
    print_log(id, "3");
    rmgr_value* resources = rmgr_resources(client);
    printf("%.0f of %.0f CPUs are free\n", rmgr_number(resources, "nodes.0.cpus_free"),
           rmgr_number(resources, "nodes.0.cpus"));
    rmgr_free(resources);
    rmgr_close(client);
    return 0;
}
