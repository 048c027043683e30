// Waits in `main`, and in a lambda that the compiler inlines into a template of std::thread.
#define CL_HPP_TARGET_OPENCL_VERSION 200
#include <CL/opencl.hpp>
#include <thread>

int main()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
    int status = queue.enqueueMarkerWithWaitList() + queue.finish();
    std::thread([&] { status += clFinish(queue()); }).join();
    return status;
}
