/* Names for queues and buffers, and ranges such as a frame, for the clweave profiler to show; and
 * a switch for its recording.
 *
 *     clweave_name_queue(queue, "upload");
 *     clweave_range_begin("frame");
 *     ...
 *     clweave_range_end();
 *
 * Copy this header into your project; there is nothing to link. Each function calls clweave's
 * shim if that is in the process, and otherwise does nothing. Any thread may call them, and
 * names are copied. C99 or C++.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef CLWEAVE_H
#define CLWEAVE_H

/* CLWEAVE_CALL_(export, (parameters), (arguments)) calls an export of the shim if it is there. */
#if defined(_WIN32)
#include <windows.h>
/* Threads that race here store the same values, and the address before the flag. */
#define CLWEAVE_CALL_(name, parameters, arguments)                                               \
    static void(__cdecl *volatile function) parameters;                                          \
    static volatile int looked;                                                                  \
    if (!looked) {                                                                               \
        HMODULE shim = GetModuleHandleA("clweave_shim.dll");                                     \
        if (shim)                                                                                \
            function = (void(__cdecl *) parameters)(void (*)(void))GetProcAddress(shim, #name);  \
        looked = 1;                                                                              \
    }                                                                                            \
    if (function)                                                                                \
    function arguments
#elif defined(__linux__)
#include <dlfcn.h>
/* The null handle is RTLD_DEFAULT, which has a name only under _GNU_SOURCE. */
#define CLWEAVE_CALL_(name, parameters, arguments)                                               \
    static void *found;                                                                          \
    static int looked;                                                                           \
    void(*function) parameters;                                                                  \
    if (!__atomic_load_n(&looked, __ATOMIC_ACQUIRE)) {                                           \
        __atomic_store_n(&found, dlsym((void *)0, #name), __ATOMIC_RELAXED);                     \
        __atomic_store_n(&looked, 1, __ATOMIC_RELEASE);                                          \
    }                                                                                            \
    function = __extension__(void(*) parameters) __atomic_load_n(&found, __ATOMIC_RELAXED);      \
    if (function)                                                                                \
    function arguments
#else
#define CLWEAVE_CALL_(name, parameters, arguments)                                               \
    void(*function) parameters = 0;                                                              \
    if (function)                                                                                \
    function arguments
#endif

/* Names a cl_command_queue. */
static inline void clweave_name_queue(void *queue, const char *name)
{
    CLWEAVE_CALL_(clweave_shim_name_queue, (void *, const char *), (queue, name));
}

/* Names a cl_mem. */
static inline void clweave_name_memory(void *memory, const char *name)
{
    CLWEAVE_CALL_(clweave_shim_name_memory, (void *, const char *), (memory, name));
}

/* Begins a range on this thread. Ranges nest. */
static inline void clweave_range_begin(const char *name)
{
    CLWEAVE_CALL_(clweave_shim_range_begin, (const char *), (name));
}

/* Ends this thread's innermost range. */
static inline void clweave_range_end(void)
{
    CLWEAVE_CALL_(clweave_shim_range_end, (void), ());
}

/* Starts to record this process, under `clweave record --paused`. Each start opens a window of the
 * one trace. It does nothing where the whole run is recorded. */
static inline void clweave_start(void)
{
    CLWEAVE_CALL_(clweave_shim_start, (void), ());
}

/* Pauses that recording. It waits for nothing; commands that are under way still get their times. */
static inline void clweave_stop(void)
{
    CLWEAVE_CALL_(clweave_shim_stop, (void), ());
}

#undef CLWEAVE_CALL_

#endif
