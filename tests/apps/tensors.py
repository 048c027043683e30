"""Two layers on tinygrad, which calls OpenCL through ctypes."""

from tinygrad import Tensor

weights = Tensor([[0.5] * 16] * 16)
for step in range(3):
    inputs = Tensor([[float(step)] * 16] * 4)
    hidden = (inputs @ weights).relu().realize()  # hidden
    print((hidden @ weights).tolist()[0][0])  # result
