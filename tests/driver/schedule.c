/* Runs commands. One starts at the very moment that its last blocker ends, and ends its duration
 * later, however late a thread wakes to notice: so times are exact on a loaded machine. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static cl_event running; /* The first to end comes first. */
static Notice *notices, **last_notice = &notices;
static bool has_thread;

static void post(Notice *notice)
{
    notice->next = NULL;
    *last_notice = notice;
    last_notice = &notice->next;
}

static _Atomic int calling;
static _Thread_local int calling_here;

/* A program may exit as soon as a callback has signalled it. Letting the callback return, as a
 * driver that joins its threads does, makes such a trace the same on a loaded machine. */
#ifndef _WIN32
__attribute__((destructor)) static void let_callbacks_return(void)
{
    for (int waited = 0; calling > calling_here && waited < 2000; waited++)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
}
#endif

/* Calls the program's functions, without the lock. */
static void deliver(Notice *notice)
{
    while (notice) {
        Notice call = *notice;
        free(notice);
        calling++;
        calling_here++;
        pthread_mutex_unlock(&lock);
        if (call.kind == ON_EVENT)
            ((void(CL_CALLBACK *)(void *, cl_int, void *))call.function)(call.subject, call.status,
                                                                         call.data);
        else if (call.kind == ON_ERROR)
            ((void(CL_CALLBACK *)(const char *, const void *, size_t, void *))call.function)(
                "test driver: a command failed", NULL, 0, call.data);
        else
            ((void(CL_CALLBACK *)(void *, void *))call.function)(call.subject, call.data);
        calling--;
        calling_here--;
        pthread_mutex_lock(&lock);
        if (call.kind == ON_EVENT || call.kind == ON_BUILD)
            let_go(call.subject);
        notice = call.next;
    }
}

static void deliver_all(void)
{
    Notice *all = notices;
    notices = NULL, last_notice = &notices;
    deliver(all);
}

/* Moves an event on, and posts the callbacks that have come due. */
static void set_status(cl_event event, cl_int status)
{
    event->status = status;
    for (Notice **link = &event->notices, *notice; (notice = *link);) {
        if (status > notice->status) {
            link = &notice->next;
            continue;
        }
        *link = notice->next;
        if (status < 0)
            notice->status = status;
        post(notice);
    }
}

static void unblock(cl_event command, Time when)
{
    if (when > command->start)
        command->start = when;
    if (--command->blockers)
        return;
    command->end = command->duration == FOREVER ? FOREVER : command->start + command->duration;
    cl_event *link = &running;
    while (*link && (*link)->end < command->end)
        link = &(*link)->next_running;
    command->next_running = *link;
    *link = command;
    set_status(command, CL_RUNNING);
}

static void add_waiter(Waiter **link, cl_event command, bool shares_failure)
{
    Waiter *waiter = malloc(sizeof *waiter);
    *waiter = (Waiter){*link, command, shares_failure};
    *link = waiter;
    command->blockers++;
}

static void fail_with_wait_list(cl_event command)
{
    command->outcome = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    command->duration = 0;
}

static void wake_waiter(Waiter **link, cl_event cause)
{
    Waiter *waiter = *link;
    *link = waiter->next;
    if (cause->outcome < 0 && waiter->shares_failure)
        fail_with_wait_list(waiter->command);
    unblock(waiter->command, cause->end);
    free(waiter);
}

/* Ends a command or a user event. */
static void settle(cl_event event)
{
    set_status(event, event->outcome);
    while (event->waiters)
        wake_waiter(&event->waiters, event);
    pthread_cond_broadcast(&changed);
}

static void do_work(cl_event command)
{
    Work *work = &command->work;
    if (work->action == COPY)
        memmove(work->to, work->from, work->size);
    for (size_t at = 0; work->action == FILL && at < work->size; at++)
        work->to[at] = work->pattern[at % work->pattern_size];
    for (size_t at = 0; work->action == ADD_ONE && at < work->size / sizeof(cl_int); at++)
        ((cl_int *)work->to)[at]++;
    if (work->action == SIGNAL) {
        cl_semaphore_khr semaphore = work->held[0];
        if (semaphore->waiters)
            wake_waiter(&semaphore->waiters, command);
        else
            semaphore->signals++;
    }
}

static void finish(cl_event command)
{
    cl_command_queue queue = command->queue;
    cl_context context = queue->head.context;
    if (command->outcome == CL_COMPLETE)
        do_work(command);
    else if (context->on_error && command->outcome == CL_OUT_OF_RESOURCES)
        post(new_notice(ON_ERROR, context->on_error, NULL, context->data));
    *(command->earlier ? &command->earlier->later : &queue->first) = command->later;
    *(command->later ? &command->later->earlier : &queue->last) = command->earlier;
    if (queue->barrier == command)
        queue->barrier = NULL;
    if (command->duration)
        queue->stale_start = command->start, queue->stale_end = command->end;
    command->stale_start = queue->stale_start, command->stale_end = queue->stale_end;
    on_finish(command);
    settle(command);
    let_go(command->work.held[0]);
    let_go(command->work.held[1]);
    let_go(command);
}

static void advance(void)
{
    while (running && running->end <= now()) {
        cl_event command = running;
        running = command->next_running;
        finish(command);
    }
}

static void flush(cl_command_queue queue)
{
    Time moment = now();
    if (queue->first_unflushed && script.lazy)
        log_line("flushed");
    for (cl_event command = queue->first_unflushed; command; command = command->later) {
        command->submitted = moment;
        set_status(command, CL_SUBMITTED);
        unblock(command, moment);
    }
    queue->first_unflushed = NULL;
}

static bool has_deadline(void)
{
    return running && running->end != FOREVER;
}

/* Sleeps until something changes or the next command ends. */
static void sleep_a_while(void)
{
    if (!has_deadline()) {
        pthread_cond_wait(&changed, &lock);
        return;
    }
    Time until = time_on(CLOCK_REALTIME) + running->end - now();
    struct timespec deadline = {until / 1000000000, until % 1000000000};
    pthread_cond_timedwait(&changed, &lock, &deadline);
}

static void *driver_thread(void *unused)
{
#ifdef __linux__
    pthread_setname_np(pthread_self(), "test-driver");
#endif
    pthread_mutex_lock(&lock);
    for (;;) {
        advance();
        /* Intel's thread is slow enough for a query to get to a callback first. */
        if (notices && script.intel) {
            pthread_mutex_unlock(&lock);
            nanosleep(&(struct timespec){0, 30000000}, NULL);
            pthread_mutex_lock(&lock);
        }
        notices ? deliver_all() : sleep_a_while();
    }
    return NULL;
}

/* Does what is due on this thread, and leaves the rest to the driver's own. */
static void catch_up(void)
{
    advance();
    while (notices && script.inline_callbacks)
        deliver_all();
    if (!notices && !has_deadline())
        return;
    pthread_t thread;
    if (!has_thread)
        has_thread = pthread_create(&thread, NULL, driver_thread, NULL) == 0;
    pthread_cond_broadcast(&changed);
}

/* Blocks until an event has ended, and gives what a wait for it returns. */
static cl_int await(cl_event event)
{
    hold(event);
    end_batch(event->batch);
    for (catch_up(); shown_status(event) > CL_COMPLETE;) {
        sleep_a_while();
        advance();
        if (notices)
            catch_up();
    }
    cl_int status = event->status;
    let_go(event);
    return status ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

/* The errno of the thread's innermost call, which the driver's own system calls must not change. */
static _Thread_local int entry_errno;

static cl_int enter(const char *function)
{
    entry_errno = errno;
    pthread_mutex_lock(&lock);
    log_line(function);
    advance();
    return scripted_refusal(function);
}

static void leave(const cl_int *unused)
{
    int kept = entry_errno;
    catch_up();
    pthread_mutex_unlock(&lock);
    errno = script.sets_errno ? EDOM : kept;
}

#ifndef _WIN32
static void before_fork(void) { pthread_mutex_lock(&lock); }
static void in_parent(void) { pthread_mutex_unlock(&lock); }

static void in_child(void)
{
    has_thread = false;
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
#endif
