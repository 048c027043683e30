/* Platforms, devices and contexts. */

static struct _cl_platform_id platforms[MAX_PLATFORMS];
static cl_uint platform_count, device_count;

static const char EXTENSIONS[] =
    "cl_khr_icd cl_khr_semaphore cl_khr_create_command_queue cl_khr_gl_sharing cl_khr_gl_event "
    "cl_khr_egl_image cl_test_unknown";

/* 120 for the first "1.2" in a text; 300 if it has no version. */
static int version_in(const char *text)
{
    int major, minor;
    bool found = sscanf(text + strcspn(text, "0123456789"), "%d.%d", &major, &minor) == 2;
    return found ? major * 100 + minor * 10 : 300;
}

static bool is_icd_2(void)
{
    return variable("TEST_DRIVER_ICD", "1")[0] == '2';
}

/* Under cl_khr_icd 2.0 two entries hold a tag, and only older loaders need the others. */
static void show_table(cl_platform_id platform)
{
    const intptr_t tag = (intptr_t)0x4F50454E434C3331;
    if (strcmp(variable("TEST_DRIVER_ICD", "1"), "2-only") != 0)
        platform->table = platform->functions;
    if (is_icd_2()) {
        memcpy(&platform->table.clGetPlatformIDs, &tag, sizeof tag);
        memcpy(&platform->table.clUnloadCompiler, &tag, sizeof tag);
    }
}

static cl_int CL_API_CALL drv_clIcdSetPlatformDispatchDataKHR(cl_platform_id platform, void *data)
{
    platform->head.dispatch_data = data;
    for (int index = 0; index < MAX_DEVICES; index++)
        platform->devices[index].head.dispatch_data = data;
    return CL_SUCCESS;
}

static void *CL_API_CALL drv_clIcdGetFunctionAddressForPlatformKHR(cl_platform_id platform,
                                                                   const char *name)
{
    return core_function(platform, name);
}

__attribute__((constructor)) static void make_platforms(void)
{
    const char *versions = variable("TEST_DRIVER_PLATFORMS", "OpenCL 3.0 test");
    read_script();
    loaded = now();
    device_count = (cl_uint)number(variable("TEST_DRIVER_DEVICES", "1"));
    if (device_count > MAX_DEVICES)
        bad_script("TEST_DRIVER_DEVICES");
    for (int at = 0; at < MAX_PLATFORMS && entry(versions, at, platforms[at].version); at++) {
        cl_platform_id platform = &platforms[platform_count++];
        char entries[TEXT];
        if (!entry(getenv("TEST_DRIVER_DEVICE_VERSIONS"), at, platform->device_version))
            strcpy(platform->device_version, platform->version);
        if (!entry(getenv("TEST_DRIVER_ENTRIES"), at, entries))
            strcpy(entries, platform->version);
        fill_table(&platform->functions, version_in(entries));
        show_table(platform);
        platform->head = (Object){&platform->table, NULL, T_PLATFORM, 1, 0, NULL, NULL};
        for (int index = 0; index < MAX_DEVICES; index++)
            platform->devices[index] = (struct _cl_device_id){
                {&platform->table, NULL, T_DEVICE, 1, 0, NULL, NULL}, platform};
    }
}

static cl_int CL_API_CALL drv_clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *found,
                                                     cl_uint *count)
{
    for (cl_uint at = 0; found && at < room && at < platform_count; at++)
        found[at] = &platforms[at];
    if (count)
        *count = platform_count;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clGetPlatformIDs(cl_uint room, cl_platform_id *found, cl_uint *count)
{
    ENTER;
    return drv_clIcdGetPlatformIDsKHR(room, found, count);
}

static const char *platform_name(void)
{
    return variable("TEST_DRIVER_NAME",
                    script.amd     ? "Imitation of AMD Accelerated Parallel Processing"
                    : script.intel ? "Imitation of Intel(R) OpenCL Graphics"
                                   : "Test platform");
}

static cl_int CL_API_CALL drv_clGetPlatformInfo(cl_platform_id platform, cl_platform_info name,
                                                ASKED)
{
    ENTER;
    NEED(is(platform, T_PLATFORM), CL_INVALID_PLATFORM);
    switch (name) {
    case CL_PLATFORM_VERSION: ANSWER_TEXT(platform->version);
    case CL_PLATFORM_NAME: ANSWER_TEXT(platform_name());
    case CL_PLATFORM_VENDOR: ANSWER_TEXT("clweave");
    case CL_PLATFORM_PROFILE: ANSWER_TEXT("FULL_PROFILE");
    case CL_PLATFORM_EXTENSIONS: ANSWER_TEXT(EXTENSIONS);
    case CL_PLATFORM_ICD_SUFFIX_KHR: ANSWER_TEXT("TEST");
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL drv_clGetDeviceIDs(cl_platform_id platform, cl_device_type type,
                                             cl_uint room, cl_device_id *found, cl_uint *count)
{
    ENTER;
    NEED(is(platform, T_PLATFORM), CL_INVALID_PLATFORM);
    NEED(device_count && type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT), CL_DEVICE_NOT_FOUND);
    for (cl_uint at = 0; found && at < room && at < device_count; at++)
        found[at] = &platform->devices[at];
    if (count)
        *count = device_count;
    return CL_SUCCESS;
}

static cl_command_queue_properties supported_queue_flags(void)
{
    return (script.no_profiling ? 0 : CL_QUEUE_PROFILING_ENABLE) |
           (script.in_order_only ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static cl_int CL_API_CALL drv_clGetDeviceInfo(cl_device_id device, cl_device_info name, ASKED)
{
    ENTER;
    NEED(is(device, T_DEVICE), CL_INVALID_DEVICE);
    switch (name) {
    case CL_DEVICE_VERSION: ANSWER_TEXT(device->platform->device_version);
    case CL_DEVICE_NAME: ANSWER_TEXT("Test device");
    case CL_DEVICE_VENDOR: ANSWER_TEXT("clweave");
    case CL_DRIVER_VERSION: ANSWER_TEXT(variable("TEST_DRIVER_VERSION", "1.0"));
    case CL_DEVICE_PROFILE: ANSWER_TEXT("FULL_PROFILE");
    case CL_DEVICE_EXTENSIONS: ANSWER_TEXT(EXTENSIONS);
    case CL_DEVICE_PLATFORM: ANSWER(cl_platform_id, device->platform);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: ANSWER(cl_bool, CL_FALSE);
    case CL_DEVICE_TYPE: ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_MAX_COMPUTE_UNITS: ANSWER(cl_uint, 1);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: ANSWER(cl_uint, 3);
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: ANSWER(size_t, 1);
    case CL_DEVICE_QUEUE_PROPERTIES: ANSWER(cl_bitfield, supported_queue_flags());
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL drv_clRetainDevice(cl_device_id device)
{
    ENTER;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clReleaseDevice(cl_device_id device)
{
    ENTER;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *on_device,
                                                      cl_ulong *on_host)
{
    ENTER;
    *on_host = (cl_ulong)now();
    *on_device = device_time((Time)*on_host);
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clGetHostTimer(cl_device_id device, cl_ulong *on_host)
{
    ENTER;
    *on_host = (cl_ulong)now();
    return CL_SUCCESS;
}

typedef void(CL_CALLBACK *OnError)(const char *, const void *, size_t, void *);

static cl_context new_context(cl_uint count, const cl_device_id *devices, OnError on_error,
                              void *data)
{
    cl_context context = new_object(T_CONTEXT, sizeof *context, devices[0]);
    context->head.context = context;
    context->device_count = count;
    memcpy(context->devices, devices, count * sizeof *devices);
    context->on_error = (void (*)(void))on_error;
    context->data = data;
    return context;
}

static cl_context CL_API_CALL drv_clCreateContext(const cl_context_properties *properties,
                                                  cl_uint count, const cl_device_id *devices,
                                                  OnError on_error, void *data, cl_int *error)
{
    ENTER_NEW;
    NEED_NEW(devices && count && count <= MAX_DEVICES && (on_error || !data), CL_INVALID_VALUE);
    NEED_NEW(is(devices[0], T_DEVICE), CL_INVALID_DEVICE);
    return new_context(count, devices, on_error, data);
}

static cl_context CL_API_CALL drv_clCreateContextFromType(const cl_context_properties *properties,
                                                          cl_device_type type, OnError on_error,
                                                          void *data, cl_int *error)
{
    ENTER_NEW;
    bool named = properties && properties[0] == CL_CONTEXT_PLATFORM;
    cl_device_id device = (named ? (cl_platform_id)properties[1] : platforms)->devices;
    return new_context(1, &device, on_error, data);
}

static cl_int CL_API_CALL drv_clGetContextInfo(cl_context context, cl_context_info name, ASKED)
{
    ENTER;
    NEED(is(context, T_CONTEXT), CL_INVALID_CONTEXT);
    size_t device_bytes = context->device_count * sizeof(cl_device_id);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: ANSWER(cl_uint, context->head.references);
    case CL_CONTEXT_NUM_DEVICES: ANSWER(cl_uint, context->device_count);
    case CL_CONTEXT_DEVICES: return answer(context->devices, device_bytes, size, value, size_ret);
    default: return CL_INVALID_VALUE;
    }
}

RETAIN_AND_RELEASE(Context, cl_context, T_CONTEXT, CL_INVALID_CONTEXT)
