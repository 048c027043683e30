/* Coarse-grained SVM, in the host's own memory. A free only retires an allocation, so that a
 * command which outlives it harms nothing. */

typedef struct Allocation {
    struct Allocation *earlier;
    _Alignas(16) char bytes[];
} Allocation;

static Allocation *allocations;

static void *CL_API_CALL drv_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size,
                                        cl_uint alignment)
{
    ENTER_ONLY;
    NEED(!refusal && is(context, T_CONTEXT) && size && alignment <= 16, NULL);
    Allocation *allocation = calloc(1, sizeof *allocation + size);
    NEED(allocation, NULL);
    allocation->earlier = allocations;
    allocations = allocation;
    return allocation->bytes;
}

static void CL_API_CALL drv_clSVMFree(cl_context context, void *pointer)
{
    ENTER_ONLY;
}

static cl_int CL_API_CALL drv_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking,
                                              cl_map_flags flags, void *pointer, size_t size, WAITS)
{
    ENTER;
    NEED(pointer && size, CL_INVALID_VALUE);
    Command map = {.type = CL_COMMAND_SVM_MAP, .name = "map", .blocking = blocking};
    return enqueue(queue, map, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, WAITS)
{
    ENTER;
    NEED(pointer, CL_INVALID_VALUE);
    return enqueue(queue, (Command){.type = CL_COMMAND_SVM_UNMAP, .name = "unmap"}, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index,
                                                       const void *pointer)
{
    ENTER;
    NEED(is(kernel, T_KERNEL), CL_INVALID_KERNEL);
    NEED(index < kernel->argument_count, CL_INVALID_ARG_INDEX);
    kernel->arguments[index].memory = NULL;
    kernel->arguments[index].set = true;
    return CL_SUCCESS;
}
