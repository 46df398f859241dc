/* librmgr: submits and watches the jobs of an rmgr instance.
 * docs/reference/libraries.md is the manual.
 *
 * A call that fails returns -1 or NULL, and rmgr_error_code() and the next two say why. One thread
 * at a time may use a client; clients share nothing. A timeout is in seconds, and a negative one
 * never passes. `tasks` is NULL for the whole job, or some of an array's, such as "3" or "1,4-6".
 */
#ifndef RMGR_H
#define RMGR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rmgr_client rmgr_client;
/* JSON from the broker. It outlives its client, until rmgr_free(). */
typedef struct rmgr_value rmgr_value;

/* The library's version, such as "0.1.0". */
const char* rmgr_version(void);

/* Connects to the instance that `rmgr --instance INSTANCE` would use, or with NULL the usual one,
 * and starts a personal broker if need be. `rmgr` must be on PATH. Even if that fails there is a
 * client, to hold the error and to be closed; NULL means that memory ran out. */
rmgr_client* rmgr_connect(const char* instance);
void rmgr_close(rmgr_client* client);

/* Why the last call failed, or NULL if it did not. The texts last until the next call. A code is
 * one of the protocol's, such as "not_found" or "timeout". The hint may be empty. */
const char* rmgr_error_code(const rmgr_client* client);
const char* rmgr_error_message(const rmgr_client* client);
const char* rmgr_error_hint(const rmgr_client* client);

/* Returns the job's id once it is on disk. Both lists end with NULL, and either may be NULL. Each
 * option is a long one of `rmgr submit` without its dashes: "mem=1G", "env=A=1", "hold". */
int64_t rmgr_submit(rmgr_client* client, const char* const* command, const char* const* options);

/* Submits job i with commands[i] and options[i], on top of `defaults`; any of the three may be
 * NULL. ids[i] becomes its id, or 0 if it was not submitted. Returns 0 if all were, and otherwise
 * fails with the first one's error. */
int rmgr_submit_many(rmgr_client* client, size_t count, const char* const* const* commands,
                     const char* const* const* options, const char* const* defaults, int64_t* ids);

/* Returns 1 once the job has succeeded, or 0 once it has ended otherwise. */
int rmgr_wait(rmgr_client* client, int64_t id, const char* tasks, double timeout);

/* Returns 1, or 0 if there was nothing left to cancel. */
int rmgr_cancel(rmgr_client* client, int64_t id, const char* tasks);

/* The object of `rmgr show --json`, for a job or one of its tasks. */
rmgr_value* rmgr_show(rmgr_client* client, int64_t id, const char* task);

/* The object of `rmgr resource list --json`. */
rmgr_value* rmgr_resources(rmgr_client* client);

/* Waits for the first event after *cursor, of one job or with 0 of all, and moves *cursor to it.
 * Start with 0 for the first event, or with -1 for what happens from now on. The event "gap"
 * stands for some that were pruned. */
rmgr_value* rmgr_next_event(rmgr_client* client, int64_t id, int64_t* cursor, double timeout);

/* Sends any request of docs/reference/protocol.md that has one reply, and returns its result. */
rmgr_value* rmgr_request(rmgr_client* client, const char* json, double timeout);

/* The bare protocol, on a connection apart from that of the calls above. rmgr_receive() returns a
 * whole reply, with its tag and its result or error. Call it with a timeout of 0 until it fails,
 * and only then poll rmgr_fd() for input. Nothing is repeated: after the error "unreachable", open
 * requests are lost, and rmgr_send() or rmgr_fd() makes a new connection. */
int rmgr_send(rmgr_client* client, const char* json);
rmgr_value* rmgr_receive(rmgr_client* client, double timeout);
int rmgr_fd(rmgr_client* client);

/* A path is keys and list positions between dots, such as "nodes.0.name"; "" is the value itself.
 * What is missing, null or of another type gives NULL, -1 or a size of 0, as does a NULL value.
 * Texts and elements belong to the value. true and false are the integers 1 and 0. */
const char* rmgr_text(const rmgr_value* value, const char* path);
int64_t rmgr_integer(const rmgr_value* value, const char* path);
double rmgr_number(const rmgr_value* value, const char* path);
size_t rmgr_size(const rmgr_value* value, const char* path);
const rmgr_value* rmgr_at(const rmgr_value* value, const char* path, size_t index);
/* One line of JSON, which the caller passes to free(). */
char* rmgr_json(const rmgr_value* value, const char* path);
void rmgr_free(rmgr_value* value);

#ifdef __cplusplus
}
#endif

#endif
