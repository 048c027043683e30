// Sums of vectors on ViennaCL, which is all headers and so is compiled into the program.
#define CL_TARGET_OPENCL_VERSION 120
#define VIENNACL_WITH_OPENCL
#include <cstdio>
#include <vector>
#include <viennacl/vector.hpp>

int main()
{
    std::vector<float> values(4096, 1.f);
    viennacl::vector<float> x(values.size()), y(values.size());
    viennacl::copy(values, x); /* upload */
    for (int step = 0; step < 5; step++)
        y += x; /* add */
    viennacl::backend::finish(); /* finish */
    viennacl::copy(y, values);
    std::printf("%g\n", values[0]);
}
