/* OpenCL markers, barriers and queue-to-queue waits that work on every OpenCL version.
 *
 * For each queue the library picks clEnqueueMarker, clEnqueueBarrier and clEnqueueWaitForEvents,
 * or the two WithWaitList calls of OpenCL 1.2. It links no OpenCL symbol. Every function is
 * thread-safe. Those that return cl_int give CL_SUCCESS or an OpenCL error code; on an error they
 * write no output, and clweave_last_error says what went wrong. */
#ifndef CLWEAVE_SYNC_H
#define CLWEAVE_SYNC_H

#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* As clEnqueueMarkerWithWaitList: the marker completes after the list or, with 0 and NULL, after
 * all earlier commands of the queue. `event` may be NULL; otherwise the caller releases it. */
cl_int clweave_marker(cl_command_queue queue, cl_uint count, const cl_event *wait_list,
                      cl_event *event);

/* As clEnqueueBarrierWithWaitList: a marker that also holds back all later commands of the queue. */
cl_int clweave_barrier(cl_command_queue queue, cl_uint count, const cl_event *wait_list,
                       cl_event *event);

/* What is enqueued on `waiter` from now on runs after all that is on `producer` now. It flushes
 * `producer` and does not wait on the host. Queues of two contexts give CL_INVALID_CONTEXT. */
cl_int clweave_wait_for_queue(cl_command_queue waiter, cl_command_queue producer);

/* The cause and cure of this thread's latest error, or "". Valid until its next error. */
const char *clweave_last_error(void);

/* The functions above choose on every call. A handle chooses once. It holds a reference to its
 * queue, so no other queue can take that address while the choice is remembered. */
typedef struct clweave_queue clweave_queue;

typedef enum clweave_form {
    CLWEAVE_FORM_AUTO = 0,
    CLWEAVE_FORM_LEGACY = 1,   /* clEnqueueMarker, clEnqueueBarrier, clEnqueueWaitForEvents */
    CLWEAVE_FORM_WAIT_LIST = 2 /* clEnqueueMarkerWithWaitList, clEnqueueBarrierWithWaitList */
} clweave_form;

/* Any form but CLWEAVE_FORM_AUTO is forced. One that the loader or an OpenCL 1.1 platform lacks
 * gives CL_INVALID_OPERATION. Some drivers end the process on a forced legacy call. */
cl_int clweave_queue_open(cl_command_queue queue, clweave_form form, clweave_queue **handle);

/* Releases the handle's reference, which flushes the queue. NULL is ignored. */
void clweave_queue_close(clweave_queue *handle);

/* The form in use, and why, such as "the platform is OpenCL 1.1". The handle owns the text. */
clweave_form clweave_queue_form(const clweave_queue *handle);
const char *clweave_queue_reason(const clweave_queue *handle);

cl_int clweave_queue_marker(const clweave_queue *handle, cl_uint count, const cl_event *wait_list,
                            cl_event *event);
cl_int clweave_queue_barrier(const clweave_queue *handle, cl_uint count, const cl_event *wait_list,
                             cl_event *event);
cl_int clweave_queue_wait_for(const clweave_queue *waiter, const clweave_queue *producer);

#ifdef __cplusplus
}
#endif

#endif
