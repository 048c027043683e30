/* The life of objects. A freed address is the next one handed out for its type. */

static Object *free_objects[TYPES];
static int live[TYPES], most_live[TYPES];

static bool is(const void *handle, Type type)
{
    return handle && ((const Object *)handle)->type == type;
}

static void *hold(void *handle)
{
    if (handle)
        ((Object *)handle)->holds++;
    return handle;
}

static void *new_object(Type type, size_t size, void *parent)
{
    Object *object = free_objects[type], *above = hold(parent);
    if (object)
        free_objects[type] = object->parent;
    object = object ? memset(object, 0, size) : calloc(1, size);
    *object = (Object){above->dispatch, above->dispatch_data, type, 1, 0, above->context, above};
    if (++live[type] > most_live[type])
        most_live[type] = live[type];
    return object;
}

static void let_go(void *handle);

/* Frees an object if nothing keeps it. Its memory stays readable, so late use gets an error. */
static void collect(Object *object)
{
    if (object->references || object->holds)
        return;
    if (object->type == T_PROGRAM)
        free(((cl_program)object)->source);
    if (object->type == T_MEMORY) {
        cl_mem memory = (cl_mem)object;
        if (memory->owns_bytes)
            free(memory->bytes);
        for (Notice *next, *notice = memory->on_destroy; notice; notice = next)
            next = notice->next, post(notice);
    }
    Object *parent = object->parent;
    live[object->type]--;
    object->parent = free_objects[object->type];
    free_objects[object->type] = object;
    object->type = T_DEAD;
    let_go(parent);
}

static void let_go(void *handle)
{
    if (handle) {
        ((Object *)handle)->holds--;
        collect(handle);
    }
}

static Notice *new_notice(int kind, void (*function)(void), void *subject, void *data)
{
    Notice *notice = malloc(sizeof *notice);
    *notice = (Notice){NULL, kind, function, subject, data, 0};
    return notice;
}

static cl_int answer(const void *bytes, size_t length, ASKED)
{
    NEED(!value || size >= length, CL_INVALID_VALUE);
    if (value && length)
        memcpy(value, bytes, length);
    if (size_ret)
        *size_ret = length;
    return CL_SUCCESS;
}

static int profiled_events;

__attribute__((destructor)) static void log_objects(void)
{
    if (script.log)
        fprintf(script.log, "live-events %d\nmost-events %d\nlive-queues %d\nlive-contexts %d\nprofiled-events %d\n",
                live[T_EVENT], most_live[T_EVENT], live[T_QUEUE], live[T_CONTEXT], profiled_events);
    log_line("exit");
}
