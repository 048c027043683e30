/* Queues, and the specification's ordering rules, no stricter than written. */

static cl_command_queue new_queue(cl_context context, cl_device_id device,
                                  cl_command_queue_properties flags, cl_int *error)
{
    NEED_NEW(is(context, T_CONTEXT), CL_INVALID_CONTEXT);
    NEED_NEW(is(device, T_DEVICE), CL_INVALID_DEVICE);
    NEED_NEW(!(flags & ~supported_queue_flags()), CL_INVALID_QUEUE_PROPERTIES);
    cl_command_queue queue = new_object(T_QUEUE, sizeof *queue, context);
    queue->device = device;
    queue->flags = script.amd ? flags & ~CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : flags;
    return queue;
}

static cl_command_queue new_queue_from_list(cl_context context, cl_device_id device,
                                            const cl_queue_properties *list, cl_int *error)
{
    bool has_flags = list && list[0];
    NEED_NEW(!has_flags || (list[0] == CL_QUEUE_PROPERTIES && !list[2]), CL_INVALID_VALUE);
    cl_command_queue queue = new_queue(context, device, has_flags ? list[1] : 0, error);
    if (queue && list) {
        queue->list_bytes = (has_flags ? 3 : 1) * sizeof *list;
        memcpy(queue->list, list, queue->list_bytes);
    }
    return queue;
}

static cl_command_queue CL_API_CALL drv_clCreateCommandQueue(cl_context context,
                                                             cl_device_id device,
                                                             cl_command_queue_properties flags,
                                                             cl_int *error)
{
    ENTER_NEW;
    cl_queue_properties made_up[] = {CL_QUEUE_PROPERTIES, flags, 0};
    return script.intel ? new_queue_from_list(context, device, made_up, error)
                        : new_queue(context, device, flags, error);
}

static cl_command_queue CL_API_CALL drv_clCreateCommandQueueWithProperties(
    cl_context context, cl_device_id device, const cl_queue_properties *list, cl_int *error)
{
    ENTER_NEW;
    return new_queue_from_list(context, device, list, error);
}

RETAIN_AND_RELEASE(CommandQueue, cl_command_queue, T_QUEUE, CL_INVALID_COMMAND_QUEUE)

static cl_int CL_API_CALL drv_clGetCommandQueueInfo(cl_command_queue queue,
                                                    cl_command_queue_info name, ASKED)
{
    ENTER;
    NEED(is(queue, T_QUEUE), CL_INVALID_COMMAND_QUEUE);
    switch (name) {
    case CL_QUEUE_CONTEXT: ANSWER(cl_context, queue->head.context);
    case CL_QUEUE_DEVICE: ANSWER(cl_device_id, queue->device);
    case CL_QUEUE_REFERENCE_COUNT: ANSWER(cl_uint, queue->head.references);
    case CL_QUEUE_PROPERTIES: ANSWER(cl_bitfield, queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY:
        NEED(version_in(queue->device->platform->version) >= 300, CL_INVALID_VALUE);
        return answer(queue->list, queue->list_bytes, size, value, size_ret);
    default: return CL_INVALID_VALUE;
    }
}

static void drain(cl_command_queue queue)
{
    flush(queue);
    end_batch(queue->batch);
    /* Another thread may enqueue meanwhile, and its commands are not waited for. */
    for (Time asked = now(); queue->first && queue->first->queued <= asked;)
        await(queue->first);
}

static void before_release(cl_command_queue queue)
{
    script.amd && queue->head.references == 1 ? drain(queue) : flush(queue);
}

static cl_int CL_API_CALL drv_clSetCommandQueueProperty(cl_command_queue queue,
                                                        cl_command_queue_properties flags,
                                                        cl_bool enable,
                                                        cl_command_queue_properties *old)
{
    ENTER;
    NEED(is(queue, T_QUEUE), CL_INVALID_COMMAND_QUEUE);
    if (queue->enqueuers) {
        fputs("test driver: a queue's properties were set during an enqueue\n", stderr);
        abort();
    }
    if (old)
        *old = queue->flags;
    cl_command_queue_properties changed_to = enable ? queue->flags | flags : queue->flags & ~flags;
    if ((changed_to ^ queue->flags) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        drain(queue);
    queue->flags = changed_to;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clFlush(cl_command_queue queue)
{
    ENTER;
    NEED(is(queue, T_QUEUE), CL_INVALID_COMMAND_QUEUE);
    flush(queue);
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clFinish(cl_command_queue queue)
{
    ENTER;
    NEED(is(queue, T_QUEUE), CL_INVALID_COMMAND_QUEUE);
    script.early_finish ? flush(queue) : drain(queue);
    return CL_SUCCESS;
}

/* What to enqueue. */
typedef struct {
    cl_command_type type;
    const char *name; /* For TEST_DRIVER_COMMANDS. */
    bool blocking;
    cl_semaphore_khr waits_for;
    Work work;
} Command;

static cl_int check_wait_list(cl_context context, cl_uint count, const cl_event *list)
{
    NEED(!count == !list, CL_INVALID_EVENT_WAIT_LIST);
    for (cl_uint at = 0; at < count; at++) {
        NEED(is(list[at], T_EVENT), CL_INVALID_EVENT_WAIT_LIST);
        NEED(list[at]->head.context == context, CL_INVALID_CONTEXT);
    }
    return CL_SUCCESS;
}

static void order(cl_event command, cl_uint count, const cl_event *list)
{
    cl_command_queue queue = command->queue;
    for (cl_uint at = 0; at < count && !script.ignores_wait_lists; at++) {
        if (list[at]->status > CL_COMPLETE)
            add_waiter(&list[at]->waiters, command, true);
        else if (list[at]->status < 0)
            fail_with_wait_list(command);
    }
    bool in_order = !(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event before = in_order ? queue->last : queue->barrier;
    if (before)
        add_waiter(&before->waiters, command, false);
    if (!in_order && only_orders(command->type) && !count)
        for (cl_event earlier = queue->last; earlier; earlier = earlier->earlier)
            add_waiter(&earlier->waiters, command, false);
    if (command->type == CL_COMMAND_BARRIER)
        queue->barrier = command;
    command->earlier = queue->last;
    *(queue->last ? &queue->last->later : &queue->first) = command;
    queue->last = command;
    if (!queue->first_unflushed)
        queue->first_unflushed = command;
}

static void wait_for_signal(cl_event command, cl_semaphore_khr semaphore)
{
    Waiter **last = &semaphore->waiters;
    while (*last)
        last = &(*last)->next;
    if (semaphore->signals)
        semaphore->signals--;
    else
        add_waiter(last, command, false);
}

/* Only a profiling queue has the scripted costs, but any enqueue then lets other threads in. */
static void pay_for_profiling(cl_command_queue queue, bool has_event)
{
    bool is_profiled = queue->flags & CL_QUEUE_PROFILING_ENABLE;
    profiled_events += is_profiled && has_event;
    if (!script.event_cost && !script.profiling_cost)
        return;
    Time paid = now() + script.profiling_cost + (has_event ? script.event_cost : 0);
    queue->enqueuers++;
    pthread_mutex_unlock(&lock);
    while (is_profiled && now() < paid)
        continue;
    pthread_mutex_lock(&lock);
    queue->enqueuers--;
}

static cl_int enqueue(cl_command_queue queue, Command what, WAITS)
{
    NEED(is(queue, T_QUEUE), CL_INVALID_COMMAND_QUEUE);
    cl_int error = check_wait_list(queue->head.context, count, list);
    NEED(!error, error);
    pay_for_profiling(queue, event);
    void *keeps_alive = script.amd ? (void *)queue->head.context : queue;
    cl_event command = hold(new_object(T_EVENT, sizeof *command, keeps_alive));
    command->queue = queue;
    command->type = what.type;
    command->status = CL_QUEUED;
    command->blockers = 1; /* The flush. */
    command->queued = now();
    command->profiled = queue->flags & CL_QUEUE_PROFILING_ENABLE;
    command->stale = what.type == CL_COMMAND_BARRIER || (what.type == CL_COMMAND_MARKER && count);
    command->stale_start = queue->stale_start, command->stale_end = queue->stale_end;
    command->work = what.work;
    hold(what.work.held[0]);
    hold(what.work.held[1]);
    script_command(command, what.name, !only_orders(what.type));
    on_enqueue(command, event, count, list);
    order(command, count, list);
    if (what.waits_for)
        wait_for_signal(command, what.waits_for);
    if (!script.lazy || what.blocking)
        flush(queue);
    if (what.blocking)
        error = await(command), on_interest(command);
    else if (script.inline_kernels && what.type == CL_COMMAND_NDRANGE_KERNEL)
        await(command);
    if (event && !error)
        *event = command;
    else
        command->head.references--, collect(&command->head);
    return error;
}

static const Command MARKER = {.type = CL_COMMAND_MARKER, .name = "marker"};
static const Command BARRIER = {.type = CL_COMMAND_BARRIER, .name = "barrier"};

static cl_int CL_API_CALL drv_clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    ENTER;
    NEED(event, CL_INVALID_VALUE);
    return enqueue(queue, MARKER, 0, NULL, event);
}

static cl_int CL_API_CALL drv_clEnqueueBarrier(cl_command_queue queue)
{
    ENTER;
    return enqueue(queue, BARRIER, 0, NULL, NULL);
}

static cl_int CL_API_CALL drv_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count,
                                                     const cl_event *list)
{
    ENTER;
    NEED(count && list, CL_INVALID_VALUE);
    cl_int error = enqueue(queue, BARRIER, count, list, NULL);
    return error == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : error;
}

static cl_int CL_API_CALL drv_clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS)
{
    ENTER;
    return enqueue(queue, MARKER, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITS)
{
    ENTER;
    return enqueue(queue, BARRIER, PASS_WAITS);
}
