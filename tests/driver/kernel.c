/* Programs and kernels. Nothing is compiled: only a kernel's parameter list is read. */

static cl_program CL_API_CALL drv_clCreateProgramWithSource(cl_context context, cl_uint count,
                                                            const char **parts,
                                                            const size_t *lengths, cl_int *error)
{
    ENTER_NEW;
    NEED_NEW(is(context, T_CONTEXT), CL_INVALID_CONTEXT);
    NEED_NEW(count && parts, CL_INVALID_VALUE);
    cl_program program = new_object(T_PROGRAM, sizeof *program, context);
    for (int at = 0; at < MAX_DEVICES; at++)
        program->status[at] = CL_BUILD_NONE;
    for (size_t at = 0, used = 0; at < count; at++) {
        size_t length = lengths && lengths[at] ? lengths[at] : strlen(parts[at]);
        program->source = realloc(program->source, used + length + 1);
        memcpy(program->source + used, parts[at], length);
        program->source[used += length] = 0;
    }
    return program;
}

static cl_int CL_API_CALL drv_clBuildProgram(cl_program program, cl_uint count,
                                             const cl_device_id *devices, const char *options,
                                             void(CL_CALLBACK *function)(cl_program, void *),
                                             void *data)
{
    ENTER;
    NEED(is(program, T_PROGRAM), CL_INVALID_PROGRAM);
    cl_context context = program->head.context;
    bool fails = strstr(program->source, "#error");
    for (cl_uint at = 0; at < context->device_count; at++) {
        bool named = !count;
        for (cl_uint given = 0; given < count; given++)
            named |= devices[given] == context->devices[at];
        if (named)
            program->status[at] = fails ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
    }
    if (function)
        post(new_notice(ON_BUILD, (void (*)(void))function, hold(program), data));
    return fails && !function ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clGetProgramBuildInfo(cl_program program, cl_device_id device,
                                                    cl_program_build_info name, ASKED)
{
    ENTER;
    NEED(is(program, T_PROGRAM), CL_INVALID_PROGRAM);
    cl_context context = program->head.context;
    cl_uint at = 0;
    while (at < context->device_count && context->devices[at] != device)
        at++;
    NEED(at < context->device_count, CL_INVALID_DEVICE);
    if (name == CL_PROGRAM_BUILD_STATUS)
        ANSWER(cl_build_status, program->status[at]);
    NEED(name == CL_PROGRAM_BUILD_LOG, CL_INVALID_VALUE);
    if (program->status[at] != CL_BUILD_ERROR)
        ANSWER_TEXT("");
    size_t room = strlen(program->source) + TEXT;
    char *log = malloc(room);
    snprintf(log, room, "device %u: %s", at, program->source);
    cl_int result = answer(log, strlen(log) + 1, size, value, size_ret);
    free(log);
    return result;
}

static cl_int CL_API_CALL drv_clGetProgramInfo(cl_program program, cl_program_info name, ASKED)
{
    ENTER;
    NEED(is(program, T_PROGRAM), CL_INVALID_PROGRAM);
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: ANSWER(cl_uint, program->head.references);
    case CL_PROGRAM_CONTEXT: ANSWER(cl_context, program->head.context);
    case CL_PROGRAM_DEVICES:
        return answer(program->head.context->devices,
                      program->head.context->device_count * sizeof(cl_device_id), size, value,
                      size_ret);
    case CL_PROGRAM_SOURCE: ANSWER_TEXT(program->source);
    default: return CL_INVALID_VALUE;
    }
}

RETAIN_AND_RELEASE(Program, cl_program, T_PROGRAM, CL_INVALID_PROGRAM)
RETAIN_AND_RELEASE(Kernel, cl_kernel, T_KERNEL, CL_INVALID_KERNEL)

/* Reads "global const int *in, int n)". */
static void read_parameters(cl_kernel kernel, const char *text)
{
    if (begins(text, ")") || begins(text, "void)"))
        return;
    for (char end = ','; end == ',' && kernel->argument_count < MAX_ARGUMENTS;) {
        char parameter[TEXT];
        size_t length = strcspn(text, ",)");
        snprintf(parameter, TEXT, "%.*s", (int)length, text);
        cl_uint index = kernel->argument_count++;
        kernel->arguments[index].pointer = strchr(parameter, '*');
        kernel->arguments[index].constant = strstr(parameter, "const");
        kernel->arguments[index].local = strstr(parameter, "local ");
        char *name = strrchr(parameter, ' ');
        if (name && !kernel->arguments[index].pointer) {
            *name = 0;
            char *type = strrchr(parameter, ' ');
            snprintf(kernel->arguments[index].type, 32, "%.31s", type ? type + 1 : parameter);
        }
        end = text[length];
        text += length + 1;
    }
}

static cl_kernel CL_API_CALL drv_clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    ENTER_NEW;
    NEED_NEW(is(program, T_PROGRAM), CL_INVALID_PROGRAM);
    NEED_NEW(name, CL_INVALID_VALUE);
    NEED_NEW(!strstr(program->source, "#error"), CL_INVALID_PROGRAM_EXECUTABLE);
    char heading[TEXT + 8];
    snprintf(heading, sizeof heading, "void %s(", name);
    const char *found = strstr(program->source, heading);
    NEED_NEW(found, CL_INVALID_KERNEL_NAME);
    cl_kernel kernel = new_object(T_KERNEL, sizeof *kernel, program);
    snprintf(kernel->name, TEXT, "%s", name);
    read_parameters(kernel, found + strlen(heading));
    return kernel;
}

static cl_int CL_API_CALL drv_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size,
                                             const void *value)
{
    ENTER;
    NEED(is(kernel, T_KERNEL), CL_INVALID_KERNEL);
    NEED(index < kernel->argument_count, CL_INVALID_ARG_INDEX);
    if (kernel->arguments[index].pointer && !kernel->arguments[index].local) {
        NEED(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
        cl_mem memory = value ? *(const cl_mem *)value : NULL;
        NEED(!memory || is(memory, T_MEMORY), CL_INVALID_MEM_OBJECT);
        kernel->arguments[index].memory = memory;
    }
    const char *type = kernel->arguments[index].type;
    if (!strcmp(type, "int") || !strcmp(type, "uint") || !strcmp(type, "float"))
        NEED(size == sizeof(cl_int), CL_INVALID_ARG_SIZE);
    kernel->arguments[index].set = true;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL drv_clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, ASKED)
{
    ENTER;
    NEED(is(kernel, T_KERNEL), CL_INVALID_KERNEL);
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME: ANSWER_TEXT(kernel->name);
    case CL_KERNEL_NUM_ARGS: ANSWER(cl_uint, kernel->argument_count);
    case CL_KERNEL_REFERENCE_COUNT: ANSWER(cl_uint, kernel->head.references);
    case CL_KERNEL_CONTEXT: ANSWER(cl_context, kernel->head.context);
    case CL_KERNEL_PROGRAM: ANSWER(cl_program, (cl_program)kernel->head.parent);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL drv_clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                                       cl_kernel_work_group_info name, ASKED)
{
    ENTER;
    NEED(is(kernel, T_KERNEL), CL_INVALID_KERNEL);
    (void)device;
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: ANSWER(size_t, 1024);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: ANSWER(size_t, 1);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL drv_clGetKernelArgInfo(cl_kernel kernel, cl_uint index,
                                                 cl_kernel_arg_info name, ASKED)
{
    ENTER;
    NEED(is(kernel, T_KERNEL), CL_INVALID_KERNEL);
    NEED(index < kernel->argument_count, CL_INVALID_ARG_INDEX);
    NEED(!script.no_arg_info, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    bool pointer = kernel->arguments[index].pointer, constant = kernel->arguments[index].constant;
    cl_uint space = kernel->arguments[index].local ? CL_KERNEL_ARG_ADDRESS_LOCAL
                    : pointer                      ? CL_KERNEL_ARG_ADDRESS_GLOBAL
                                                   : CL_KERNEL_ARG_ADDRESS_PRIVATE;
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: ANSWER(cl_uint, space);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: ANSWER(cl_uint, CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
        ANSWER(cl_bitfield, pointer && constant ? CL_KERNEL_ARG_TYPE_CONST : 0);
    case CL_KERNEL_ARG_TYPE_NAME: ANSWER_TEXT(pointer ? "int*" : kernel->arguments[index].type);
    }
    /* At once, as Oclgrind does for every error. */
    cl_context context = kernel->head.context;
    if (context->on_error)
        ((OnError)context->on_error)("test driver: no such query", NULL, 0, context->data);
    return CL_INVALID_VALUE;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_command_type type, size_t items,
                     WAITS)
{
    NEED(is(kernel, T_KERNEL), CL_INVALID_KERNEL);
    for (cl_uint index = 0; index < kernel->argument_count; index++)
        NEED(kernel->arguments[index].set, CL_INVALID_KERNEL_ARGS);
    Command command = {.type = type, .name = kernel->name};
    cl_mem buffer = kernel->arguments[0].memory;
    if (begins(kernel->name, "add_one") && is(buffer, T_MEMORY)) {
        size_t size = items * sizeof(cl_int) < buffer->size ? items * sizeof(cl_int) : buffer->size;
        command.work = (Work){ADD_ONE, buffer->bytes, .size = size, .held = {buffer}};
    }
    return enqueue(queue, command, PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                                                     cl_uint dimensions, const size_t *offset,
                                                     const size_t *global, const size_t *local,
                                                     WAITS)
{
    ENTER;
    NEED(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
    NEED(global, CL_INVALID_GLOBAL_WORK_SIZE);
    return launch(queue, kernel, CL_COMMAND_NDRANGE_KERNEL, global[0], PASS_WAITS);
}

static cl_int CL_API_CALL drv_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAITS)
{
    ENTER;
    return launch(queue, kernel, CL_COMMAND_TASK, 1, PASS_WAITS);
}
