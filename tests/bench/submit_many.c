/* Submits N held jobs, each with an argument of its own: submit_many N */
#include <rmgr.h>
#include <stdio.h>
#include <stdlib.h>

struct job {
    const char* words[3];
    char number[24];
};

int main(int count, char** arguments) {
    const size_t total = strtoul(arguments[count - 1], NULL, 10);
    struct job* jobs = calloc(total, sizeof *jobs);
    const char* const** commands = calloc(total, sizeof *commands);
    int64_t* ids = calloc(total, sizeof *ids);
    for (size_t index = 0; index < total; ++index) {
        sprintf(jobs[index].number, "%zu", index);
        jobs[index].words[0] = "/bin/true";
        jobs[index].words[1] = jobs[index].number;
        commands[index] = jobs[index].words;
    }
    const char* defaults[] = {"hold", NULL};
    return rmgr_submit_many(rmgr_connect(NULL), total, commands, NULL, defaults, ids) != 0;
}
