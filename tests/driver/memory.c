/* Buffers and transfers. Bytes move when the command ends, not when it is enqueued. */

static cl_mem new_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                         cl_int *error)
{
    NEED_NEW(is(context, T_CONTEXT), CL_INVALID_CONTEXT);
    NEED_NEW(size, CL_INVALID_BUFFER_SIZE);
    NEED_NEW(!host == !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)), CL_INVALID_HOST_PTR);
    char *bytes = flags & CL_MEM_USE_HOST_PTR ? host : calloc(1, size);
    NEED_NEW(bytes, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    cl_mem buffer = new_object(T_MEMORY, sizeof *buffer, context);
    buffer->bytes = flags & CL_MEM_COPY_HOST_PTR ? memmove(bytes, host, size) : bytes;
    buffer->owns_bytes = bytes != host;
    buffer->size = size;
    buffer->flags = flags;
    return buffer;
}

static cl_mem CL_API_CALL drv_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size,
                                             void *host, cl_int *error)
{
    ENTER_NEW;
    return new_buffer(context, flags, size, host, error);
}

static cl_int check_range(cl_mem buffer, size_t offset, size_t size)
{
    NEED(is(buffer, T_MEMORY), CL_INVALID_MEM_OBJECT);
    NEED(size && offset <= buffer->size && size <= buffer->size - offset, CL_INVALID_VALUE);
    return CL_SUCCESS;
}

#define NEED_RANGE(...) NEED(!check_range(__VA_ARGS__), check_range(__VA_ARGS__))

static cl_mem CL_API_CALL drv_clCreateSubBuffer(cl_mem parent, cl_mem_flags flags,
                                                cl_buffer_create_type type, const void *info,
                                                cl_int *error)
{
    ENTER_NEW;
    const cl_buffer_region *region = info;
    cl_int fault = region ? check_range(parent, region->origin, region->size) : CL_INVALID_VALUE;
    NEED_NEW(!fault, fault);
    cl_mem buffer = new_object(T_MEMORY, sizeof *buffer, parent);
    buffer->bytes = parent->bytes + region->origin;
    buffer->offset = region->origin;
    buffer->size = region->size;
    buffer->flags = flags ? flags : parent->flags;
    return buffer;
}

RETAIN_AND_RELEASE(MemObject, cl_mem, T_MEMORY, CL_INVALID_MEM_OBJECT)

static cl_int CL_API_CALL drv_clGetMemObjectInfo(cl_mem buffer, cl_mem_info name, ASKED)
{
    ENTER;
    NEED(is(buffer, T_MEMORY), CL_INVALID_MEM_OBJECT);
    void *parent = buffer->head.parent;
    switch (name) {
    case CL_MEM_TYPE: ANSWER(cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS: ANSWER(cl_mem_flags, buffer->flags);
    case CL_MEM_SIZE: ANSWER(size_t, buffer->size);
    case CL_MEM_OFFSET: ANSWER(size_t, buffer->offset);
    case CL_MEM_CONTEXT: ANSWER(cl_context, buffer->head.context);
    case CL_MEM_REFERENCE_COUNT: ANSWER(cl_uint, buffer->head.references);
    case CL_MEM_ASSOCIATED_MEMOBJECT: ANSWER(cl_mem, is(parent, T_MEMORY) ? parent : NULL);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL drv_clSetMemObjectDestructorCallback(
    cl_mem buffer, void(CL_CALLBACK *function)(cl_mem, void *), void *data)
{
    ENTER;
    NEED(is(buffer, T_MEMORY), CL_INVALID_MEM_OBJECT);
    NEED(function, CL_INVALID_VALUE);
    Notice *notice = new_notice(ON_DESTROY, (void (*)(void))function, buffer, data);
    notice->next = buffer->on_destroy;
    buffer->on_destroy = notice;
    return CL_SUCCESS;
}

static Work copying(void *to, const void *from, size_t size, cl_mem one, cl_mem other)
{
    return (Work){.action = COPY, .to = to, .from = from, .size = size, .held = {one, other}};
}

static cl_int CL_API_CALL drv_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer,
                                                  cl_bool blocking, size_t offset, size_t size,
                                                  void *host, WAITS)
{
    ENTER;
    NEED_RANGE(buffer, offset, host ? size : 0);
    Work work = copying(host, buffer->bytes + offset, size, buffer, NULL);
    Command read = {CL_COMMAND_READ_BUFFER, "read", blocking, NULL, work};
    return enqueue(queue, read, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer,
                                                   cl_bool blocking, size_t offset, size_t size,
                                                   const void *host, WAITS)
{
    ENTER;
    NEED_RANGE(buffer, offset, host ? size : 0);
    Work work = copying(buffer->bytes + offset, host, size, buffer, NULL);
    Command write = {CL_COMMAND_WRITE_BUFFER, "write", blocking, NULL, work};
    return enqueue(queue, write, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                                                  size_t from_offset, size_t to_offset,
                                                  size_t size, WAITS)
{
    ENTER;
    NEED_RANGE(from, from_offset, size);
    NEED_RANGE(to, to_offset, size);
    Work work = copying(to->bytes + to_offset, from->bytes + from_offset, size, from, to);
    return enqueue(queue, (Command){CL_COMMAND_COPY_BUFFER, "copy", .work = work}, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer,
                                                  const void *pattern, size_t pattern_size,
                                                  size_t offset, size_t size, WAITS)
{
    ENTER;
    NEED_RANGE(buffer, offset, size);
    Work work = {FILL, buffer->bytes + offset, NULL, size, pattern_size, .held = {buffer}};
    NEED(pattern && pattern_size && pattern_size <= sizeof work.pattern, CL_INVALID_VALUE);
    memcpy(work.pattern, pattern, pattern_size);
    return enqueue(queue, (Command){CL_COMMAND_FILL_BUFFER, "fill", .work = work}, PASS_WAITS);
}

static void *CL_API_CALL drv_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer,
                                                cl_bool blocking, cl_map_flags flags,
                                                size_t offset, size_t size, WAITS, cl_int *error)
{
    ENTER_NEW;
    cl_int fault = check_range(buffer, offset, size);
    Command map = {CL_COMMAND_MAP_BUFFER, "map", blocking, .work.held = {buffer}};
    if (!fault)
        fault = enqueue(queue, map, PASS_WAITS);
    NEED_NEW(!fault, fault);
    return buffer->bytes + offset;
}

static cl_int CL_API_CALL drv_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer,
                                                      void *mapped, WAITS)
{
    ENTER;
    NEED(is(buffer, T_MEMORY), CL_INVALID_MEM_OBJECT);
    Command unmap = {CL_COMMAND_UNMAP_MEM_OBJECT, "unmap", .work.held = {buffer}};
    return enqueue(queue, unmap, PASS_WAITS);
}
