/* Waiting for events, asking about them, and making them by hand. */

RETAIN_AND_RELEASE(Event, cl_event, T_EVENT, CL_INVALID_EVENT)

static cl_int CL_API_CALL drv_clWaitForEvents(cl_uint count, const cl_event *list)
{
    ENTER;
    NEED(count && list, CL_INVALID_VALUE);
    NEED(is(list[0], T_EVENT), CL_INVALID_EVENT);
    cl_int error = check_wait_list(list[0]->head.context, count, list);
    NEED(!error, error == CL_INVALID_CONTEXT ? error : CL_INVALID_EVENT);
    for (cl_uint at = 0; at < count; at++)
        if (list[at]->queue)
            flush(list[at]->queue);
    for (cl_uint at = 0; at < count; at++) {
        if (await(list[at]))
            error = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        on_interest(list[at]);
        if (script.intel)
            run_own_callbacks(list[at]);
    }
    return error;
}

static cl_int CL_API_CALL drv_clGetEventInfo(cl_event event, cl_event_info name, ASKED)
{
    ENTER;
    NEED(is(event, T_EVENT), CL_INVALID_EVENT);
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: ANSWER(cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT: ANSWER(cl_context, event->head.context);
    case CL_EVENT_COMMAND_TYPE: ANSWER(cl_command_type, event->type);
    case CL_EVENT_REFERENCE_COUNT: ANSWER(cl_uint, event->head.references);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        if (script.query_flushes && event->status == CL_QUEUED)
            flush(event->queue);
        on_query(event, true);
        ANSWER(cl_int, shown_status(event));
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL drv_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, ASKED)
{
    ENTER;
    NEED(is(event, T_EVENT), CL_INVALID_EVENT);
    on_query(event, false);
    cl_int status = shown_status(event);
    bool answers = status == CL_COMPLETE || (status < 0 && (script.amd || script.intel)) ||
                   setting(script.clock, "stale");
    NEED(event->profiled && answers, CL_PROFILING_INFO_NOT_AVAILABLE);
    NEED(name >= CL_PROFILING_COMMAND_QUEUED && name <= CL_PROFILING_COMMAND_END, CL_INVALID_VALUE);
    ANSWER(cl_ulong, personal_time(event, (int)(name - CL_PROFILING_COMMAND_QUEUED)));
}

static cl_event new_host_event(cl_context context, cl_command_type type, cl_int status,
                               cl_int *error)
{
    NEED_NEW(is(context, T_CONTEXT), CL_INVALID_CONTEXT);
    cl_event event = new_object(T_EVENT, sizeof *event, context);
    event->type = type;
    event->status = status;
    return event;
}

static cl_event CL_API_CALL drv_clCreateUserEvent(cl_context context, cl_int *error)
{
    ENTER_NEW;
    return new_host_event(context, CL_COMMAND_USER, CL_SUBMITTED, error);
}

static cl_int CL_API_CALL drv_clSetUserEventStatus(cl_event event, cl_int status)
{
    ENTER;
    NEED(is(event, T_EVENT) && event->type == CL_COMMAND_USER, CL_INVALID_EVENT);
    NEED(status <= CL_COMPLETE, CL_INVALID_VALUE);
    NEED(event->status > CL_COMPLETE, CL_INVALID_OPERATION);
    event->outcome = status;
    event->end = now();
    settle(event);
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clSetEventCallback(
    cl_event event, cl_int status, void(CL_CALLBACK *function)(cl_event, cl_int, void *),
    void *data)
{
    ENTER;
    NEED(is(event, T_EVENT), CL_INVALID_EVENT);
    NEED(function && status >= CL_COMPLETE && status <= CL_SUBMITTED, CL_INVALID_VALUE);
    Notice *notice = new_notice(ON_EVENT, (void (*)(void))function, hold(event), data);
    notice->status = status;
    notice->next = event->notices;
    event->notices = notice;
    event->is_told = true;
    end_batch(event->batch);
    on_interest(event);
    set_status(event, event->status);
    return CL_SUCCESS;
}
