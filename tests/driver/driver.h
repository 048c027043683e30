/* The driver's objects, and the macros that its entry points share. One lock guards them all. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Signatures are OpenCL's, and much of what they offer means nothing here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_PLATFORMS = 4, MAX_DEVICES = 4, MAX_ARGUMENTS = 16, TEXT = 256 };

/* Nanoseconds on the host's monotonic clock. */
typedef int64_t Time;
#define FOREVER INT64_MAX

typedef enum {
    T_DEAD, T_PLATFORM, T_DEVICE, T_CONTEXT, T_QUEUE, T_MEMORY, T_PROGRAM, T_KERNEL, T_EVENT,
    T_SEMAPHORE, TYPES
} Type;

/* The head of every handle. It lives while the program has references or the driver has holds. */
typedef struct Object {
    cl_icd_dispatch *dispatch;
    void *dispatch_data; /* The loader's, since cl_khr_icd 2.0. */
    Type type;
    cl_uint references, holds;
    cl_context context;
    struct Object *parent; /* Held while this lives; in a dead object, the next free one. */
} Object;

/* A call of one of the program's functions, waiting for its cause or for delivery. */
typedef struct Notice {
    struct Notice *next;
    enum { ON_EVENT, ON_ERROR, ON_BUILD, ON_DESTROY } kind;
    void (*function)(void);
    void *subject, *data;
    cl_int status;
} Notice;

/* An entry in a list of the commands that wait for something. */
typedef struct Waiter {
    struct Waiter *next;
    cl_event command;
    bool shares_failure;
} Waiter;

/* Commands that AMD's driver tells of together. */
typedef struct {
    bool ended;
    int unfinished;
    Time first_end, last_end; /* Of those that ran on the GPU. */
} Batch;

struct _cl_device_id { Object head; cl_platform_id platform; };

struct _cl_platform_id {
    Object head;
    cl_icd_dispatch functions, table; /* What it has, and what its objects show. */
    char version[TEXT], device_version[TEXT];
    struct _cl_device_id devices[MAX_DEVICES];
};

struct _cl_context {
    Object head;
    cl_device_id devices[MAX_DEVICES];
    cl_uint device_count;
    void (*on_error)(void);
    void *data;
};

struct _cl_command_queue {
    Object head;
    cl_device_id device;
    cl_command_queue_properties flags;
    cl_queue_properties list[8];
    size_t list_bytes;
    int enqueuers; /* Threads that are paying for profiling, without the lock. */
    cl_event first, last, first_unflushed, barrier; /* Unfinished commands only. */
    Time stale_start, stale_end;                    /* Of the last command that did work. */
    Batch *batch;
};

struct _cl_mem {
    Object head;
    char *bytes;
    size_t size, offset;
    bool owns_bytes;
    cl_mem_flags flags;
    Notice *on_destroy;
};

struct _cl_program { Object head; char *source; cl_build_status status[MAX_DEVICES]; };

struct _cl_kernel {
    Object head;
    char name[TEXT];
    cl_uint argument_count;
    struct { bool pointer, constant, local, set; char type[32]; cl_mem memory; } arguments[MAX_ARGUMENTS];
};

struct _cl_semaphore_khr { Object head; cl_uint signals; Waiter *waiters; };

/* What a command does when its time is up. */
typedef struct {
    enum { NOTHING, COPY, FILL, ADD_ONE, SIGNAL } action;
    char *to;
    const char *from;
    size_t size, pattern_size;
    char pattern[128];
    void *held[2]; /* Objects that must outlive the command. */
} Work;

/* A command and its event are one object. */
struct _cl_event {
    Object head;
    cl_command_queue queue;
    cl_command_type type;
    cl_int status, outcome;
    cl_uint blockers;
    bool profiled, stale;
    Time queued, submitted, start, end, duration, stale_start, stale_end;
    Work work;
    Waiter *waiters;
    Notice *notices;
    cl_event earlier, later, next_running;
    Batch *batch;
    bool is_told; /* A callback has asked for its status ahead of its batch. */
    Time borrowed_end, first_asked;
};

/* The last three parameters of an enqueue. */
#define WAITS cl_uint count, const cl_event *list, cl_event *event
#define PASS_WAITS count, list, event
/* The last three parameters of a query. */
#define ASKED size_t size, void *value, size_t *size_ret

static cl_int enter(const char *function);
static void leave(const cl_int *unused);
static void fill_table(cl_icd_dispatch *table, int version);
static void *core_function(cl_platform_id platform, const char *name);
static void post(Notice *notice);
static void on_finish(cl_event command);
static cl_int shown_status(cl_event event);
static void end_batch(Batch *batch);
static void before_release(cl_command_queue queue);

/* Takes the lock until the function returns; a call that the script refuses returns at once. */
#define ENTER_ONLY __attribute__((cleanup(leave))) const cl_int refusal = enter(__func__ + 4)
#define ENTER ENTER_ONLY; NEED(!refusal, refusal)
#define NEED(condition, code) do { if (!(condition)) return (code); } while (0)

/* The same for a function that returns an object and has the parameter `error`. */
#define ENTER_NEW ENTER_ONLY; NEED_NEW(!refusal, refusal)
#define NEED_NEW(condition, code)                                                                \
    do {                                                                                         \
        bool met = (condition);                                                                  \
        if (error) *error = met ? CL_SUCCESS : (code);                                           \
        if (!met) return NULL;                                                                   \
    } while (0)

#define ANSWER(type, x) return answer(&(type){x}, sizeof(type), size, value, size_ret)
#define ANSWER_TEXT(text) return answer(text, strlen(text) + 1, size, value, size_ret)

#define RETAIN_AND_RELEASE(Name, handle, type, invalid)                                          \
    static cl_int CL_API_CALL drv_clRetain##Name(handle object)                                  \
    {                                                                                            \
        ENTER;                                                                                   \
        NEED(is(object, type), invalid);                                                         \
        object->head.references++;                                                               \
        return CL_SUCCESS;                                                                       \
    }                                                                                            \
    static cl_int CL_API_CALL drv_clRelease##Name(handle object)                                 \
    {                                                                                            \
        ENTER;                                                                                   \
        NEED(is(object, type) && object->head.references, invalid);                              \
        if (type == T_QUEUE) before_release((cl_command_queue)object);                           \
        object->head.references--;                                                               \
        collect(&object->head);                                                                  \
        return CL_SUCCESS;                                                                       \
    }
