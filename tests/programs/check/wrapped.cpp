// A race written with the C++ bindings.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

namespace app {
struct Transfers {
    cl::Context context{CL_DEVICE_TYPE_ALL};
    cl::CommandQueue up{context}, down{context};
    cl::Buffer buffer{context, CL_MEM_READ_WRITE, sizeof(int)};
    int sent = 1, received = 0;

    int exchange()
    {
        up.enqueueWriteBuffer(buffer, CL_FALSE, 0, sizeof sent, &sent);       // @write
        down.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof received, &received); // @read
        return up.finish();
    }
};
} // namespace app

int main()
{
    return app::Transfers().exchange();
}
