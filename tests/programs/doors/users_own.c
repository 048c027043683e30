/* A user's own tool, which prints each flush. It is a loader layer with LAYER, else for LD_PRELOAD. */
#include "case.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>

#ifndef LAYER
cl_int clFlush(cl_command_queue queue)
{
    puts("the user's preload saw a flush");
    return ((cl_api_clFlush)dlsym(RTLD_NEXT, "clFlush"))(queue);
}
#else
static cl_icd_dispatch below, ours;

static cl_int flush(cl_command_queue queue)
{
    puts("the user's layer saw a flush");
    return below.clFlush(queue);
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret)
{
    enum { API_VERSION = 0x4240 };
    if (name != API_VERSION || (value && size < sizeof(cl_uint)))
        return CL_INVALID_VALUE;
    if (value)
        *(cl_uint *)value = 100;
    if (size_ret)
        *size_ret = sizeof(cl_uint);
    return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_ret,
                                 const cl_icd_dispatch **layer, const void *properties)
{
    (void)properties;
    below = ours = *target;
    ours.clFlush = flush;
    *layer = &ours;
    *count_ret = count;
    return CL_SUCCESS;
}

/* As in most layers, one of its exported names calls another. */
cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_ret,
                   const cl_icd_dispatch **layer)
{
    return clInitLayerWithProperties(count, target, count_ret, layer, NULL);
}
#endif
