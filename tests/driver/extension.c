/* Extensions: queue creation, sharing with other APIs, semaphores, some of vendors, and one that no
 * tracer knows. */

static cl_command_queue CL_API_CALL drv_clCreateCommandQueueWithPropertiesKHR(
    cl_context context, cl_device_id device, const cl_queue_properties *list, cl_int *error)
{
    ENTER_NEW;
    return new_queue_from_list(context, device, list, error);
}

static cl_mem CL_API_CALL drv_clCreateFromGLBuffer(cl_context context, cl_mem_flags flags,
                                                   cl_GLuint name, cl_int *error)
{
    ENTER_NEW;
    return new_buffer(context, flags, 1024, NULL, error);
}

static cl_mem CL_API_CALL drv_clCreateFromD3D11BufferKHR(cl_context context, cl_mem_flags flags,
                                                         void *resource, cl_int *error)
{
    ENTER_NEW;
    return new_buffer(context, flags, 1024, NULL, error);
}

static cl_mem CL_API_CALL drv_clCreateFromVA_APIMediaSurfaceINTEL(
    cl_context context, cl_mem_flags flags, unsigned *surface, cl_uint plane, cl_int *error)
{
    ENTER_NEW;
    return new_buffer(context, flags, 1024, NULL, error);
}

static cl_mem CL_API_CALL drv_clImportMemoryARM(cl_context context, cl_mem_flags flags,
                                                const intptr_t *properties, void *memory,
                                                size_t size, cl_int *error)
{
    ENTER_NEW;
    return new_buffer(context, flags | CL_MEM_USE_HOST_PTR, size, memory, error);
}

static cl_event CL_API_CALL drv_clCreateEventFromGLsyncKHR(cl_context context, cl_GLsync sync,
                                                           cl_int *error)
{
    ENTER_NEW;
    return new_host_event(context, CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR, CL_COMPLETE, error);
}

#define SHARING(function, code, label)                                                           \
    static cl_int CL_API_CALL drv_##function(cl_command_queue queue, cl_uint object_count,       \
                                             const cl_mem *objects, WAITS)                       \
    {                                                                                            \
        ENTER;                                                                                   \
        return enqueue(queue, (Command){.type = code, .name = label}, PASS_WAITS);               \
    }
SHARING(clEnqueueAcquireGLObjects, CL_COMMAND_ACQUIRE_GL_OBJECTS, "acquire")
SHARING(clEnqueueReleaseGLObjects, CL_COMMAND_RELEASE_GL_OBJECTS, "release")
SHARING(clEnqueueAcquireEGLObjectsKHR, CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR, "acquire")
SHARING(clEnqueueReleaseEGLObjectsKHR, CL_COMMAND_RELEASE_EGL_OBJECTS_KHR, "release")
SHARING(clEnqueueAcquireVA_APIMediaSurfacesINTEL, 0x409A, "acquire")
SHARING(clEnqueueReleaseVA_APIMediaSurfacesINTEL, 0x409B, "release")

static cl_semaphore_khr CL_API_CALL drv_clCreateSemaphoreWithPropertiesKHR(
    cl_context context, const cl_semaphore_properties_khr *properties, cl_int *error)
{
    ENTER_NEW;
    NEED_NEW(is(context, T_CONTEXT), CL_INVALID_CONTEXT);
    cl_semaphore_khr semaphore = new_object(T_SEMAPHORE, sizeof *semaphore, context);
    /* The other API has already signalled an imported one. */
    for (; properties && *properties; properties += 2) {
        semaphore->signals += *properties == CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR;
        for (bool is_devices = *properties == 0x2053; is_devices && properties[1];)
            properties++;
    }
    return semaphore;
}

RETAIN_AND_RELEASE(SemaphoreKHR, cl_semaphore_khr, T_SEMAPHORE, CL_INVALID_SEMAPHORE_KHR)

#define ONE_SEMAPHORE cl_uint one, const cl_semaphore_khr *semaphore, const cl_ulong *payload

static cl_int CL_API_CALL drv_clEnqueueSignalSemaphoresKHR(cl_command_queue queue, ONE_SEMAPHORE,
                                                           WAITS)
{
    ENTER;
    NEED(one == 1 && semaphore && is(*semaphore, T_SEMAPHORE), CL_INVALID_SEMAPHORE_KHR);
    Work work = {.action = SIGNAL, .held = {*semaphore}};
    Command command = {CL_COMMAND_SEMAPHORE_SIGNAL_KHR, "signal", .work = work};
    return enqueue(queue, command, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueWaitSemaphoresKHR(cl_command_queue queue, ONE_SEMAPHORE,
                                                         WAITS)
{
    ENTER;
    NEED(one == 1 && semaphore && is(*semaphore, T_SEMAPHORE), CL_INVALID_SEMAPHORE_KHR);
    Command command = {CL_COMMAND_SEMAPHORE_WAIT_KHR, "wait", false, *semaphore,
                       .work.held = {*semaphore}};
    return enqueue(queue, command, PASS_WAITS);
}

static cl_command_queue CL_API_CALL drv_clCreateQueueTEST(cl_context context, cl_device_id device,
                                                          cl_int *error)
{
    ENTER_NEW;
    return new_queue(context, device, 0, error);
}

static cl_int CL_API_CALL drv_clEnqueueWorkTEST(cl_command_queue queue, WAITS)
{
    ENTER;
    return enqueue(queue, (Command){.type = 0x4FFF, .name = "unknown"}, PASS_WAITS);
}

/* A second address for one function, as two vendors' platforms would give. */
static cl_command_queue CL_API_CALL drv_clCreateCommandQueueOnLaterPlatform(
    cl_context context, cl_device_id device, const cl_queue_properties *list, cl_int *error)
{
    ENTER_NEW;
    NEED_NEW(is(device, T_DEVICE) && device->platform != platforms, CL_INVALID_PLATFORM);
    return new_queue_from_list(context, device, list, error);
}

static void *extension(cl_platform_id platform, const char *name)
{
    NEED(name, NULL);
    if (platform != platforms && strcmp(name, "clCreateCommandQueueWithPropertiesKHR") == 0)
        return (void *)drv_clCreateCommandQueueOnLaterPlatform;
#define OFFER(function) NEED(strcmp(name, #function), (void *)drv_##function);
    OFFER(clIcdGetPlatformIDsKHR) OFFER(clGetPlatformInfo)
    OFFER(clCreateCommandQueueWithPropertiesKHR) OFFER(clCreateEventFromGLsyncKHR)
    OFFER(clEnqueueAcquireGLObjects) OFFER(clEnqueueReleaseGLObjects)
    OFFER(clEnqueueAcquireEGLObjectsKHR) OFFER(clEnqueueReleaseEGLObjectsKHR)
    OFFER(clCreateSemaphoreWithPropertiesKHR) OFFER(clRetainSemaphoreKHR)
    OFFER(clReleaseSemaphoreKHR) OFFER(clEnqueueSignalSemaphoresKHR)
    OFFER(clEnqueueWaitSemaphoresKHR) OFFER(clCreateQueueTEST) OFFER(clEnqueueWorkTEST)
    OFFER(clCreateFromVA_APIMediaSurfaceINTEL) OFFER(clImportMemoryARM)
    OFFER(clEnqueueAcquireVA_APIMediaSurfacesINTEL) OFFER(clEnqueueReleaseVA_APIMediaSurfacesINTEL)
    NEED(strcmp(name, "clEnqueueCopyBufferP2PAMD"), (void *)drv_clEnqueueCopyBuffer);
    if (is_icd_2()) {
        OFFER(clIcdGetFunctionAddressForPlatformKHR) OFFER(clIcdSetPlatformDispatchDataKHR)
    }
    return NULL;
}

static void *CL_API_CALL drv_clGetExtensionFunctionAddress(const char *name)
{
    ENTER_ONLY;
    return extension(platforms, name);
}

static void *CL_API_CALL drv_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                                      const char *name)
{
    ENTER_ONLY;
    return extension(platform, name);
}
