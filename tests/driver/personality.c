/* The habits of AMD's and Intel's GPU drivers, as their sources have them. README.md lists them. */

static bool only_orders(cl_command_type type)
{
    return type == CL_COMMAND_MARKER || type == CL_COMMAND_BARRIER;
}

/* Buffers are zero-copy, so these need nothing of the GPU. */
static bool only_maps(cl_command_type type)
{
    return type == CL_COMMAND_MAP_BUFFER || type == CL_COMMAND_UNMAP_MEM_OBJECT;
}

static void end_batch(Batch *batch)
{
    if (batch && !batch->ended) {
        batch->ended = true;
        pthread_cond_broadcast(&changed);
    }
}

/* A marker is the last of its batch, and a wait for another queue's event the first. */
static void join_batch(cl_event command, cl_uint count, const cl_event *list)
{
    cl_command_queue queue = command->queue;
    for (cl_uint at = 0; at < count; at++)
        if (list[at]->queue != queue)
            end_batch(list[at]->batch), end_batch(queue->batch);
    if (!queue->batch || queue->batch->ended)
        queue->batch = calloc(1, sizeof(Batch));
    command->batch = queue->batch;
    command->batch->unfinished++;
    if (command->type == CL_COMMAND_MARKER)
        end_batch(command->batch);
}

static void on_enqueue(cl_event command, bool has_event, cl_uint count, const cl_event *list)
{
    if (script.amd)
        join_batch(command, count, list);
    if (script.intel && only_orders(command->type) && has_event && command->profiled) {
        log_line("stalling marker");
        command->duration += 5000;
    }
}

static void on_finish(cl_event command)
{
    Batch *batch = command->batch;
    if (!batch)
        return;
    batch->unfinished--;
    command->borrowed_end = batch->last_end;
    if (!only_orders(command->type) && !only_maps(command->type)) {
        batch->first_end = batch->first_end ? batch->first_end : command->end;
        batch->last_end = command->end;
    }
}

/* AMD tells of a batch's commands only when it has ended and all of them have run. */
static cl_int shown_status(cl_event event)
{
    Batch *batch = event->batch;
    return batch && !event->is_told && (!batch->ended || batch->unfinished) ? CL_SUBMITTED
                                                                            : event->status;
}

/* Runs the event's callbacks that have come due, on this thread. */
static bool run_own_callbacks(cl_event event)
{
    Notice *own = NULL, **link = &notices;
    for (Notice *notice; (notice = *link);) {
        if (notice->kind == ON_EVENT && notice->subject == event)
            *link = notice->next, notice->next = own, own = notice;
        else
            link = &notice->next;
    }
    last_notice = link;
    deliver(own);
    return own != NULL;
}

/* What any wait for the event itself, query or new callback does. */
static void on_interest(cl_event event)
{
    if (!event->first_asked)
        event->first_asked = now();
}

static bool is_tracers_thread(void)
{
    char name[16] = "";
#ifdef __linux__
    pthread_getname_np(pthread_self(), name, sizeof name);
#endif
    return strcmp(name, "clweave") == 0;
}

/* A query for an event's status or times. */
static void on_query(cl_event event, bool for_status)
{
    if (!event->queue || !(script.amd || script.intel || script.query_blocks))
        return;
    bool is_over = shown_status(event) <= CL_COMPLETE, is_first = !event->first_asked;
    if (!is_over && !is_tracers_thread())
        log_line("early query on a thread of the program");
    on_interest(event);
    if (script.query_blocks && event->status == CL_RUNNING)
        await(event);
    if (script.amd && for_status && !is_over) {
        log_line("hidden marker");
        end_batch(event->batch);
    }
    cl_event next = script.intel ? event->queue->first : NULL;
    if (is_over && is_first && next && next->status == CL_RUNNING)
        await(next);
    if (script.intel && run_own_callbacks(event))
        log_line("callback in a query");
}

/* A command's queued, submitted, start or end time (0 to 3). */
static cl_ulong personal_time(cl_event command, int which)
{
    Time slept = number_in(script.clock, "slept");
    if (script.intel && only_maps(command->type) && which >= 2)
        return device_time(which == 2 ? command->submitted : command->first_asked);
    if (!script.amd || which < 2)
        return reported_time(command, which);
    if (only_maps(command->type))
        return device_time(command->submitted + (which - 2) * 200);
    if (!only_orders(command->type))
        return reported_time(command, which) + (cl_ulong)slept;
    Time borrowed = command->borrowed_end ? command->borrowed_end : command->batch->first_end;
    return borrowed ? device_time(borrowed) + (cl_ulong)slept : device_time(command->end);
}
