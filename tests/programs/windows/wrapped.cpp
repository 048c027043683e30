// Calls OpenCL through opencl.hpp. The site of its one command is line 14.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

namespace app {
struct Stage {
    cl::CommandQueue queue;
    void mark();
};

void Stage::mark()
{
    queue.enqueueMarkerWithWaitList();
}
}

int main()
{
    app::Stage stage{cl::CommandQueue(cl::Context(CL_DEVICE_TYPE_ALL))};
    stage.mark();
    return stage.queue.finish();
}
